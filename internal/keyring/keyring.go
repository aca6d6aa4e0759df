// Package keyring holds the cluster key that centers share, and derives from it their
// ZooKeeper identity and the keys that protect secrets and sign-ins.
package keyring

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"
)

const keySize = 32

// Keyring is the cluster key.
type Keyring struct{ key []byte }

// Load reads the key file.
func Load(path string) (*Keyring, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(key) != keySize {
		return nil, fmt.Errorf("%s is not a cluster key: it must hold %d hex digits", path, 2*keySize)
	}
	return &Keyring{key}, nil
}

// Create writes a new key file, and never replaces one.
func Create(path string) (*Keyring, error) {
	key := make([]byte, keySize)
	rand.Read(key) //nolint:errcheck // it never fails
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintf(file, "%x\n", key)
	return &Keyring{key}, errors.Join(err, file.Sync(), file.Close())
}

func (k *Keyring) mac(purpose string, data []byte) []byte {
	mac := hmac.New(sha256.New, k.key)
	mac.Write([]byte(purpose + "\x00"))
	mac.Write(data)
	return mac.Sum(nil)
}

// Credential is the digest credential with which centers use ZooKeeper.
func (k *Keyring) Credential() string { return "center:" + hex.EncodeToString(k.mac("zookeeper", nil)) }

// Name returns a stable name for a confidential value that reveals nothing of it.
func (k *Keyring) Name(value []byte) string { return hex.EncodeToString(k.mac("name", value)[:16]) }

func (k *Keyring) cipher() cipher.AEAD {
	block, err := aes.NewCipher(k.mac("seal", nil))
	if err != nil {
		panic(err) // the key's size is fixed
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		panic(err)
	}
	return aead
}

// Seal encrypts value. Only Open with the same label reads it.
func (k *Keyring) Seal(label string, value []byte) string {
	return base64.RawURLEncoding.EncodeToString(k.cipher().Seal(nil, nil, value, []byte(label)))
}

// Open decrypts what Seal made.
func (k *Keyring) Open(label, sealed string) ([]byte, error) {
	encrypted, err := base64.RawURLEncoding.DecodeString(sealed)
	if err != nil {
		return nil, err
	}
	value, err := k.cipher().Open(nil, nil, encrypted, []byte(label))
	if err != nil {
		return nil, errors.New("the cluster key does not open this value")
	}
	return value, nil
}
