package store

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/signedin/signedin/session"
)

const (
	keyBytes   = 32
	maxKeyFile = 1 << 20

	makeKeyHint = `make one with "openssl rand -hex 32"`
	restoreKey  = "put back the key that the store was made with, or " + startOver
)

// keys are derived from the key file, one for each use.
type keys struct {
	derived session.Secret // the two below, as one
	aead    cipher.AEAD
	mac     session.Secret
}

func writeNewKey(path string) error {
	key := make([]byte, keyBytes)
	_, _ = rand.Read(key) // never fails
	return os.WriteFile(path, append(hex.AppendEncode(nil, key), '\n'), 0o600)
}

func readKeys(path string, newStore bool) (keys, error) {
	hint := restoreKey
	if newStore {
		hint = makeKeyHint
	}
	raw, err := readKeyFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return keys{}, session.Errorf(session.ErrInternal, "the store's key %s is missing", path).WithHint("%s", hint)
	case err != nil:
		return keys{}, fileError("read the key "+path, err)
	}
	// What an editor adds is not part of the key. Random bytes can lose a few
	// of their number this way, but always the same ones.
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	secret := bytes.TrimSpace(text)
	tooShort := len(raw) < keyBytes || len(secret) < keyBytes/2
	if err != nil || tooShort || len(raw) > maxKeyFile {
		const message = "%s is not a key: it must hold from %d bytes to 1 MiB"
		return keys{}, session.Errorf(session.ErrInternal, message, path, keyBytes).WithHint("%s", hint)
	}
	k, err := deriveKeys(secret)
	if err != nil {
		return keys{}, fileError("use the key "+path, err)
	}
	return k, nil
}

func readKeyFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxKeyFile+1))
}

func deriveKeys(secret []byte) (keys, error) {
	both, err := hkdf.Key(sha256.New, secret, nil, "signedin store 1", 2*keyBytes)
	if err != nil {
		return keys{}, err
	}
	return splitKeys(both)
}

func splitKeys(both []byte) (keys, error) {
	block, err := aes.NewCipher(both[:keyBytes])
	if err != nil {
		return keys{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	mac := session.NewSecret(string(both[keyBytes:]))
	return keys{derived: session.NewSecret(string(both)), aead: aead, mac: mac}, err
}

// seal encrypts a value so that it opens only under the same bucket and name.
func (k keys) seal(bucket, name string, plain []byte) []byte {
	return k.aead.Seal(nil, nil, plain, frame(bucket, name))
}

// open appends the value to room.
func (k keys) open(room []byte, bucket, name string, sealed []byte) ([]byte, error) {
	return k.aead.Open(room, nil, sealed, frame(bucket, name))
}

func (k keys) fingerprint(parts []string) string {
	h := hmac.New(sha256.New, []byte(k.mac.Reveal()))
	h.Write(frame(parts...))
	return hex.EncodeToString(h.Sum(nil))
}

// frame joins parts, each after its length.
func frame(parts ...string) []byte {
	var b []byte
	for _, part := range parts {
		b = append(binary.AppendUvarint(b, uint64(len(part))), part...)
	}
	return b
}
