package socket

import (
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func socketPeerUID(fd int) (int, error) {
	cred, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(cred.Uid), nil
}

// ownsPeer looks for the other end among this user's sockets.
func ownsPeer(conn *net.TCPConn) bool {
	peer := conn.RemoteAddr().String()
	out, err := exec.Command("/usr/sbin/lsof", "-nP", "-a", "-u", strconv.Itoa(os.Getuid()), "-i", "TCP@"+peer, "-Fn").Output()
	return err == nil && strings.Contains(string(out), "\nn"+peer+"->"+conn.LocalAddr().String()+"\n")
}
