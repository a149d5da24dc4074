package deploy_test

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/signedin/signedin/internal/testing/rig"
)

// The other tests reach the site by number and in plain HTTP, which no real one allows.
func TestSystemServiceResolvesNamesAndSpeaksTLS(t *testing.T) {
	onMachine(t, func(m *machine) {
		u := systemUnit(m)
		front := httptest.NewUnstartedServer(relay(u.site))
		rig.Must(t, front.Listener.Close())
		var names net.PacketConn
		rig.Must(t, m.onNetwork(func() (err error) {
			if front.Listener, err = net.Listen("tcp", "127.0.0.1:443"); err == nil {
				names, err = net.ListenPacket("udp", "127.0.0.1:53")
			}
			return err
		}))
		defer names.Close()
		go resolveToLoopback(names)
		front.StartTLS()
		defer front.Close()

		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
		m.root(fmt.Sprintf(`echo nameserver 127.0.0.1 >/etc/resolv.conf; echo '%s' >/etc/site.pem
			printf '#!/bin/sh\nexec /usr/lib/chromium/chromium --ignore-certificate-errors "$@"\n' | install /dev/fd/0 /usr/bin/trusting-chrome`, certificate)).OK()
		u.dropIn("trust", "Environment=SSL_CERT_FILE=/etc/site.pem SIGNEDIN_BROWSER=trusting-chrome")
		u.ctl("enable --now")
		m.ada(fmt.Sprintf("echo %q >pw; signedin add notes https://notes.example.com --user %s --password-file pw", u.site.Password, u.site.User)).OK()
		rig.Contains(t, m.ada("signedin fetch notes /api/me").OK(), u.site.User)
	})
}

// resolveToLoopback answers DNS queries until conn is closed.
func resolveToLoopback(conn net.PacketConn) {
	for packet := make([]byte, 1500); ; {
		n, from, err := conn.ReadFrom(packet)
		if err != nil {
			return
		}
		var m dnsmessage.Message
		if m.Unpack(packet[:n]) != nil || len(m.Questions) != 1 {
			continue
		}
		m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
		if q := m.Questions[0]; q.Type == dnsmessage.TypeA {
			m.Answers = []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
			}}
		}
		if answer, err := m.Pack(); err == nil {
			_, _ = conn.WriteTo(answer, from) // the asker tries again
		}
	}
}
