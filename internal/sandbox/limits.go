package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Limits bound what one command may take. A zero field has its default.
type Limits struct {
	// Processes counts processes and threads; 2,048 by default.
	Processes int
	// Memory is in bytes; by default 8 GiB or half of the server's, whichever is less.
	Memory int64
	// Tmp and Home bound the bytes in the session's own folders; 4 and 16 GiB by default.
	Tmp, Home int64
}

func (l Limits) withDefaults() Limits {
	memory := int64(8 << 30)
	if total := field(readText("/proc/meminfo"), "MemTotal:"); total > 0 {
		memory = min(memory, total<<10/2)
	}
	if capped, err := memlimit.FromCgroup(); err == nil && capped > 0 {
		memory = min(memory, int64(capped/2))
	}
	return Limits{
		Processes: cmp.Or(l.Processes, 2048),
		Memory:    cmp.Or(l.Memory, memory),
		Tmp:       cmp.Or(l.Tmp, 4<<30),
		Home:      cmp.Or(l.Home, 16<<30),
	}
}

// The limits are watched, since control groups need a delegation that few
// servers have. Most commands end before the first look.
const watchInterval = 100 * time.Millisecond

func (sess *session) limitChecks(v *View, c *cell) []check {
	limits := sess.sandbox.limits
	return []check{
		every(watchInterval, func(context.Context) error {
			return limits.checkProcesses(fmt.Sprintf("/proc/%d/root/proc", c.init.Pid))
		}),
		every(watchInterval, func(ctx context.Context) error {
			return cmp.Or(
				sess.tmp.check(ctx, v.taken, filepath.Join(v.dir, "tmp"), Tmp, limits.Tmp),
				sess.home.check(ctx, v.taken, filepath.Join(v.dir, "home"), "$HOME", limits.Home))
		}),
		keepDiskFree(sess.sandbox.stateDir),
		keepDiskFree(v.policy.Workspace),
	}
}

// reservedPIDs are the numbers that Linux gives out only once.
const reservedPIDs = 300

// hasOwnPIDMax reports whether kernel.pid_max belongs to a process namespace, as from Linux 6.14, and not to the machine.
var hasOwnPIDMax = sync.OnceValue(func() bool {
	var major, minor int
	_, _ = fmt.Sscanf(sysctl("kernel/osrelease"), "%d.%d", &major, &minor) // no version is an old one
	return major > 6 || major == 6 && minor >= 14
})

// boundRoot gives a cell whose commands run as root, whom RLIMIT_NPROC spares, only so many process numbers.
func (s *Sandbox) boundRoot(c *cell) {
	if c.layout.owner.UID != 0 || !hasOwnPIDMax() {
		return
	}
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/pid", c.init.Pid))
	if err != nil {
		return
	}
	defer namespace.Close()
	if c.init.Signal(syscall.Signal(0)) != nil {
		return // its number may be another's by now
	}
	var l launch
	l.add(s.Program("nsenter"), "--pid=/proc/self/fd/"+l.lend(namespace), "--", s.Program("bash"), "--norc", "-c",
		fmt.Sprintf("echo %d > /proc/sys/kernel/pid_max", reservedPIDs+s.limits.hardProcesses()))
	_ = l.command().Run() // where /proc/sys is read-only, the watch is all there is
}

// hardProcesses is where the kernel stops a command that the watch was too slow for.
func (l Limits) hardProcesses() int { return 2 * l.Processes }

// checkProcesses adds up the processes of a cell's own /proc. One that ends meanwhile counts for nothing.
func (l Limits) checkProcesses(proc string) error {
	pids, _ := filepath.Glob(proc + "/[0-9]*")
	threads, resident := len(pids), make([]int64, len(pids))
	for i, pid := range pids {
		if threads > l.Processes {
			break
		}
		status := readText(pid + "/status")
		threads += int(max(field(status, "Threads:")-1, 0))
		resident[i] = field(status, "VmRSS:") << 10
	}
	if threads > l.Processes {
		return fmt.Errorf("it ran more than %d processes and threads", l.Processes)
	}
	if sum(resident) <= l.Memory {
		return nil
	}
	// Processes share pages. Dividing those up is slow, so it is done only now.
	for i, pid := range pids {
		resident[i] = cmp.Or(field(readText(pid+"/smaps_rollup"), "Pss:")<<10, resident[i])
	}
	if sum(resident) > l.Memory {
		return fmt.Errorf("it used more than %d MiB of memory", l.Memory>>20)
	}
	return nil
}

func sum(values []int64) (total int64) {
	for _, value := range values {
		total += value
	}
	return total
}

func readText(path string) string {
	text, _ := os.ReadFile(path) // a process may end at any moment
	return string(text)
}

// field returns the number after a name that starts a line of a file in /proc, or 0.
func field(text, name string) int64 {
	_, rest, _ := strings.Cut("\n"+text, "\n"+name)
	line, _, _ := strings.Cut(rest, "\n")
	number, _ := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(line, "kB")), 10, 64)
	return number
}
