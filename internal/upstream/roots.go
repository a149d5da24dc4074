package upstream

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
)

// Where Debian's and Red Hat's administrators put roots of their own.
const addedRoots = "/usr/local/share/ca-certificates:/etc/pki/ca-trust/source/anchors"

// MachineRoots returns, as PEM, the roots that this machine trusts and a browser
// would not know: those of SSL_CERT_FILE and SSL_CERT_DIR, or else the administrator's.
func MachineRoots() string {
	files := []string{os.Getenv("SSL_CERT_FILE")}
	for _, dir := range filepath.SplitList(cmp.Or(os.Getenv("SSL_CERT_DIR"), addedRoots)) {
		entries, _ := os.ReadDir(dir) // crypto/x509 also passes over what it cannot read
		for _, entry := range entries {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	var all strings.Builder
	for _, file := range files {
		data, _ := os.ReadFile(file)
		all.WriteString(string(data) + "\n")
	}
	// A file may hold a private key too, which must go no further.
	var roots []byte
	for _, root := range ParseRoots(all.String()) {
		roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: root.Raw})...)
	}
	return string(roots)
}

const certificateBlock = "CERTIFICATE"

// ParseRoots returns each certificate in PEM text once.
func ParseRoots(text string) []*x509.Certificate {
	var roots []*x509.Certificate
	seen := map[string]bool{}
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != certificateBlock || seen[string(block.Bytes)] {
			continue
		}
		seen[string(block.Bytes)] = true
		if root, err := x509.ParseCertificate(block.Bytes); err == nil {
			roots = append(roots, root)
		}
	}
	return roots
}
