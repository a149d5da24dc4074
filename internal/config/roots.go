package config

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
)

const (
	maxRootsBytes = 4 << 20
	certificate   = "CERTIFICATE"
)

// roots returns the certificates of ca_file as PEM. It leaves out whatever else
// the file holds, such as a server's private key.
func (c *checker) roots(file string) string {
	if file == "" {
		return ""
	}
	path, _ := c.file(file)
	data, err := readUpTo(path, maxRootsBytes)
	if err != nil {
		c.fail("ca_file", "%v", err)
		return ""
	}
	if len(data) > maxRootsBytes {
		c.fail("ca_file", "%s is over %d MiB", path, maxRootsBytes>>20)
		return ""
	}
	var roots []byte
	for _, der := range certificatesIn(data) {
		if _, err := x509.ParseCertificate(der); err == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: certificate, Bytes: der})...)
		}
	}
	if len(roots) == 0 {
		c.fail("ca_file", `%s holds no certificate; it needs one in DER, or in PEM with "BEGIN CERTIFICATE"`, path)
	}
	return string(roots)
}

// certificatesIn returns what may be certificates in data: its PEM blocks, or else the whole of it.
func certificatesIn(data []byte) [][]byte {
	text, err := withoutMark(data)
	if err != nil || !bytes.Contains(text, []byte("-----BEGIN")) {
		return [][]byte{data}
	}
	// The pem package wants no indent, and no line ends but LF and CRLF.
	lines := bytes.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	for i, line := range lines {
		lines[i] = bytes.TrimSpace(line)
	}
	var found [][]byte
	for block, rest := pem.Decode(bytes.Join(lines, []byte("\n"))); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == certificate {
			found = append(found, block.Bytes)
		}
	}
	return found
}
