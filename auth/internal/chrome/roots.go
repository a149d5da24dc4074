package chrome

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/x509"
	"encoding/asn1"
	"encoding/binary"
	"encoding/hex"
	"os"
	"path/filepath"
)

// On Linux, Chrome and its headless shell take further roots from the NSS database
// in the home folder, and verify against them as usual. Chrome's flags for this
// would switch off the checks of name and expiry.
const nssFile = ".pki/nssdb/cert9.db"

// nssColumns are PKCS #11 attributes, by their numbers in hexadecimal.
const nssColumns = "id, a0, a1, a2, a3, a170, a81, a82, " + // class, token, private, label, modifiable, issuer, serial
	"a11, a80, a101, a102, " + // a certificate's value, type, subject and key id
	"ace5363b4, ace5363b5, ace536358, ace536359, ace53635a, ace53635b, ace536360" // a trust's hashes and purposes

const (
	classCertificate = 0x00000001
	classTrust       = 0xce534353
	trustedPeer      = 0xce534351
	trustedIssuer    = 0xce534352
	mustVerify       = 0xce534353
)

// writeRoots makes the Chrome whose home is dir trust roots for TLS servers.
func writeRoots(dir string, roots []*x509.Certificate) error {
	if len(roots) == 0 {
		return nil
	}
	var rows [][][]byte
	for _, root := range roots {
		certificate, trust := nssRows(root)
		rows = append(rows, certificate, trust)
	}
	path := filepath.Join(dir, nssFile)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, sqliteFile("nssPublic", nssColumns, rows), 0o600)
}

// nssRows returns the values of nssColumns, less the id, for a certificate and for the trust in it.
func nssRows(root *x509.Certificate) (certificate, trust [][]byte) {
	number := func(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }
	yes, no := []byte{1}, []byte{0}
	serial, _ := asn1.Marshal(root.SerialNumber) // any integer can be encoded
	sha1Sum, md5Sum := sha1.Sum(root.Raw), md5.Sum(root.Raw)
	label := []byte("signedin " + hex.EncodeToString(sha1Sum[:]))
	level := number(trustedPeer)
	if root.IsCA || root.Version < 3 { // older certificates cannot say what they are
		level = number(trustedIssuer)
	}
	certificate = [][]byte{
		number(classCertificate), yes, no, label, yes, root.RawIssuer, serial,
		root.Raw, number(0), root.RawSubject, sha1Sum[:],
		nil, nil, nil, nil, nil, nil, nil,
	}
	trust = [][]byte{
		number(classTrust), yes, no, label, yes, root.RawIssuer, serial,
		nil, nil, nil, nil,
		sha1Sum[:], md5Sum[:], level, number(mustVerify), number(mustVerify), number(mustVerify), no,
	}
	return certificate, trust
}
