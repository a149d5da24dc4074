package socket

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func socketPeer(fd int) (Peer, error) {
	cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return Peer{}, err
	}
	return Peer{UID: int(cred.Uid), PID: int(cred.Pid)}, nil
}

// Program returns the path of p's program, or "" if this process may not see it.
func (p Peer) Program() string {
	path, _ := os.Readlink("/proc/" + strconv.Itoa(p.PID) + "/exe")
	return path
}

// ownsPeer looks the other end up in the kernel's tables of TCP sockets. It may
// be an IPv6 socket with a mapped address.
func ownsPeer(conn *net.TCPConn) bool {
	peer, self := conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr)
	return ownsRow("/proc/net/tcp", procAddress(peer.IP.To4(), peer.Port), procAddress(self.IP.To4(), self.Port)) ||
		ownsRow("/proc/net/tcp6", procAddress(peer.IP.To16(), peer.Port), procAddress(self.IP.To16(), self.Port))
}

func procAddress(ip net.IP, port int) string {
	var b strings.Builder
	for ; len(ip) >= 4; ip = ip[4:] {
		fmt.Fprintf(&b, "%08X", binary.NativeEndian.Uint32(ip))
	}
	return fmt.Sprintf("%s:%04X", b.String(), port)
}

func ownsRow(table, local, remote string) bool {
	f, err := os.Open(table)
	if err != nil {
		return false
	}
	defer f.Close()
	for rows := bufio.NewScanner(f); rows.Scan(); {
		if _, rest, ok := strings.Cut(rows.Text(), " "+local+" "+remote+" "); ok {
			// A socket that its owner has closed shows uid 0 and inode 0.
			const uid, inode = 4, 6
			if fields := strings.Fields(rest); len(fields) > inode && fields[inode] != "0" {
				return fields[uid] == strconv.Itoa(os.Getuid())
			}
		}
	}
	return false
}
