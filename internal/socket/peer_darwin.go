package socket

import (
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func socketPeer(fd int) (Peer, error) {
	cred, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return Peer{}, err
	}
	pid, _ := unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID) // Zero stands for unknown.
	return Peer{UID: int(cred.Uid), PID: pid}, nil
}

// Program returns the name of p's program, or "" if this process may not see it.
func (p Peer) Program() string {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", p.PID)
	if err != nil || p.PID == 0 {
		return ""
	}
	return unix.ByteSliceToString(info.Proc.P_comm[:])
}

// ownsPeer looks for the other end among this user's sockets.
func ownsPeer(conn *net.TCPConn) bool {
	peer := conn.RemoteAddr().String()
	out, err := exec.Command("/usr/sbin/lsof", "-nP", "-a", "-u", strconv.Itoa(os.Getuid()), "-i", "TCP@"+peer, "-Fn").Output()
	return err == nil && strings.Contains(string(out), "\nn"+peer+"->"+conn.LocalAddr().String()+"\n")
}
