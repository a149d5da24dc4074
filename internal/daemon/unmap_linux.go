package daemon

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapProgram drops the program's code and constants from the process's resident memory. Most of that served the
// start or a sign-in, and an idle daemon has no use for it. The kernel maps a page again when it is next needed,
// usually from its cache.
func unmapProgram() {
	// Where these cannot be read, the pages stay.
	program, _ := os.Readlink("/proc/self/exe")
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range unchangedMappings(string(smaps), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// unchangedMappings returns the mappings of file that are read-only, and hold nothing but what the file does. A
// loader writes to some before it makes them read-only, and dropping those would lose what it wrote.
func unchangedMappings(smaps, file string) []mapping {
	var found []mapping
	var heading string
	for line := range strings.Lines(smaps) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if !strings.HasSuffix(key, ":") {
			heading = line
			continue
		}
		if key != "Anonymous:" || strings.TrimSpace(value) != "0 kB" {
			continue
		}
		m, ok := readOnlyMapping(heading, file)
		if ok {
			found = append(found, m)
		}
	}
	return found
}

// readOnlyMapping reads a line such as "00400000-00a2f000 r-xp 00000000 fe:00 1234   /usr/bin/signedin".
func readOnlyMapping(heading, file string) (m mapping, ok bool) {
	var permissions string
	_, err := fmt.Sscanf(heading, "%x-%x %s", &m.start, &m.end, &permissions)
	_, path, isFile := strings.Cut(heading, " /")
	isReadOnly := permissions == "r-xp" || permissions == "r--p"
	return m, err == nil && m.start < m.end && isReadOnly && isFile && "/"+path == file+"\n"
}
