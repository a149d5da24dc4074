//go:build !linux

package chrome

import "syscall"

// With no Pdeathsig here, an orphaned Chrome exits when it sees its pipe close.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
