//go:build unix

package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// cgroupEnv names a cgroup v2 folder that has been delegated to this user.
const cgroupEnv = "MILLRACE_CGROUP"

// cgroup limits a group as a whole, where rlimits bind each process alone.
type cgroup struct {
	dir     string
	removed chan struct{}
	watcher sync.WaitGroup
}

// newCgroup returns nil if there is none to be had.
func newCgroup(maxMemory int64) *cgroup {
	parent := cgroupParent()
	controllers, err := os.ReadFile(filepath.Join(parent, "cgroup.subtree_control"))
	if parent == "" || err != nil || !slices.Contains(strings.Fields(string(controllers)), "memory") {
		return nil
	}
	dir, err := os.MkdirTemp(parent, "millrace-")
	if err != nil {
		return nil
	}
	c := &cgroup{dir: dir, removed: make(chan struct{})}
	if maxMemory > 0 {
		if c.set("memory.max", strconv.FormatInt(maxMemory, 10)) != nil {
			c.remove()
			return nil
		}
		_ = c.set("memory.swap.max", "0") // absent where there is no swap
		_ = c.set("memory.oom.group", "1")
	}
	return c
}

// cgroupParent is the delegated cgroup, or else this process's own.
func cgroupParent() string {
	if dir := os.Getenv(cgroupEnv); dir != "" {
		return dir
	}
	memberships, _ := os.ReadFile("/proc/self/cgroup") // only Linux has it
	for line := range strings.Lines(string(memberships)) {
		if path, ok := strings.CutPrefix(line, "0::"); ok {
			return filepath.Join("/sys/fs/cgroup", strings.TrimSpace(path))
		}
	}
	return ""
}

func (c *cgroup) file(name string) string { return filepath.Join(c.dir, name) }

func (c *cgroup) set(name, value string) error {
	return os.WriteFile(c.file(name), []byte(value), 0o644)
}

// counter reads one line of a file of "key number" lines, or gives zero.
func (c *cgroup) counter(name, key string) int64 {
	data, _ := os.ReadFile(c.file(name))
	for line := range strings.Lines(string(data)) {
		if number, ok := strings.CutPrefix(line, key+" "); ok {
			n, _ := strconv.ParseInt(strings.TrimSpace(number), 10, 64)
			return n
		}
	}
	return 0
}

func (c *cgroup) cpuTime() time.Duration {
	return time.Duration(c.counter("cpu.stat", "usage_usec")) * time.Microsecond
}

// watchCPU polls, because the kernel can cap a cgroup's rate but not its total.
func (c *cgroup) watchCPU(limit time.Duration, exceeded func()) {
	c.watcher.Go(func() {
		for c.cpuTime() < limit {
			select {
			case <-c.removed:
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
		exceeded()
	})
}

// kill also reaches processes that have left the process group.
func (c *cgroup) kill() { _ = c.set("cgroup.kill", "1") } // since Linux 5.14

func (c *cgroup) remove() {
	close(c.removed)
	c.watcher.Wait()
	for range 20 { // it is busy until the killed have gone
		if os.Remove(c.dir) == nil {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}
