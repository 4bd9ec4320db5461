package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"keel/internal/disk"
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

// keepDiskFree stops a command before the disk under dir is full, wherever on it the command writes.
// The less room there is the sooner it looks again, so that no writer outruns it.
func keepDiskFree(dir string) check {
	const reserve, fastestBytesPerMs, soonest = 1 << 30, 8 << 20, 2 * time.Millisecond
	free, _ := disk.Free(dir)     // a disk that does not say has no floor
	floor := min(reserve, free/2) // on a disk that is nearly full, a command can still clean up
	return check{
		wait: func() time.Duration {
			if floor == 0 {
				return time.Second
			}
			return min(max(time.Duration((free-floor)/fastestBytesPerMs)*time.Millisecond, soonest), time.Second)
		},
		look: func(context.Context) error {
			now, err := disk.Free(dir)
			if err != nil {
				return nil
			}
			if free = now; free < floor {
				return fmt.Errorf("the server's disk was filling up, and has %d MiB left", free>>20)
			}
			return nil
		},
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

// usage is the size of one of a session's folders.
type usage struct {
	mu            sync.Mutex
	bytes         int64
	measured, due time.Time
}

// check objects only if the folder is over its limit and has grown since the command
// was planned, so a command can always clean up.
func (u *usage) check(ctx context.Context, planned time.Time, dir, name string, limit int64) error {
	if !u.mu.TryLock() {
		return nil // another command of the session is measuring
	}
	defer u.mu.Unlock()
	started := time.Now()
	if started.Before(u.due) {
		return nil
	}
	const clockTick = 10 * time.Millisecond // by which a file's time may be behind
	var bytes int64
	written := false
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error { // files come and go
		if err == nil {
			if info, err := entry.Info(); err == nil {
				bytes += max(statOf(info).Blocks*512, 512)
				written = written || !info.IsDir() && planned.Sub(info.ModTime()) < clockTick
			}
		}
		return ctx.Err()
	})
	if ctx.Err() != nil {
		return nil
	}
	grew := bytes > u.bytes && (written || u.measured.After(planned))                   // an older size says nothing about this command
	u.bytes, u.measured, u.due = bytes, started, time.Now().Add(20*time.Since(started)) // measuring takes a twentieth of the time at most
	if bytes > limit && grew {
		return fmt.Errorf("%s holds more than %d MiB; delete files there", name, limit>>20)
	}
	return nil
}
