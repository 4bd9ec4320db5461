package sandbox

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"keel/internal/disk"
)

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
