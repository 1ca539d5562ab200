// Package sign makes detached OpenPGP signatures.
package sign

import (
	"bytes"
	"context"
	"crypto"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/format"
	"github.com/bundle/bundle/manifest"
)

// Signer is a secret key that is unlocked.
type Signer struct{ key openpgp.Key }

// Load returns nil if no signature is asked for.
func Load(m *manifest.Manifest, s manifest.Signature, kind manifest.Format) (*Signer, error) {
	if s.KeyFile == "" {
		if s.KeyID != "" {
			return nil, fmt.Errorf("%s.signature has a key_id, but no key_file", kind)
		}
		return nil, nil
	}
	key, err := readKey(m.Path(s.KeyFile), s.KeyID)
	if err == nil {
		err = unlock(key.PrivateKey, kind)
	}
	if err != nil {
		return nil, fmt.Errorf("signing key %s: %w", m.Path(s.KeyFile), err)
	}
	return &Signer{key}, nil
}

// IsRSA reports whether the key is an RSA key.
func (s *Signer) IsRSA() bool {
	algorithm := s.key.PublicKey.PubKeyAlgo
	return algorithm == packet.PubKeyAlgoRSA || algorithm == packet.PubKeyAlgoRSASignOnly
}

func readKey(name, id string) (openpgp.Key, error) {
	data, err := format.ReadSmallFile(name)
	if err != nil {
		return openpgp.Key{}, err
	}
	read := openpgp.ReadKeyRing
	if bytes.Contains(data, []byte("-----BEGIN PGP")) {
		read, data = openpgp.ReadArmoredKeyRing, bytes.TrimPrefix(data, []byte("\ufeff"))
	}
	ring, err := read(bytes.NewReader(data))
	if err != nil {
		return openpgp.Key{}, fmt.Errorf("it is not an OpenPGP key (%w); write one with gpg --export-secret-keys", err)
	}
	var keys []openpgp.Key
	for _, entity := range ring {
		if key, ok := signingKey(entity, id); ok && key.PrivateKey != nil && !key.PrivateKey.Dummy() {
			keys = append(keys, key)
		}
	}
	switch {
	case len(keys) == 1:
		return keys[0], nil
	case len(keys) > 1:
		return openpgp.Key{}, errors.New("it holds several keys; choose one with key_id")
	case id != "":
		return openpgp.Key{}, fmt.Errorf("it holds no secret key %s that can sign and has not expired", id)
	}
	return openpgp.Key{}, errors.New("it holds no secret key that can sign and has not expired; write one with gpg --export-secret-keys")
}

// signingKey takes an ID as gpg does: that of a primary key stands for whichever
// of its keys signs.
func signingKey(entity *openpgp.Entity, id string) (openpgp.Key, bool) {
	id = strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(id, " ", "")), "0x")
	hasID := func(key *packet.PublicKey) bool { return strings.HasSuffix(fmt.Sprintf("%x", key.Fingerprint), id) }
	if hasID(entity.PrimaryKey) {
		return entity.SigningKey(time.Now())
	}
	for _, subkey := range entity.Subkeys {
		if hasID(subkey.PublicKey) {
			return entity.SigningKeyById(time.Now(), subkey.PublicKey.KeyId)
		}
	}
	return openpgp.Key{}, false
}

func unlock(key *packet.PrivateKey, kind manifest.Format) error {
	if !key.Encrypted {
		return nil
	}
	for _, variable := range []string{"BUNDLE_PASSPHRASE", "NFPM_" + strings.ToUpper(string(kind)) + "_PASSPHRASE", "NFPM_PASSPHRASE"} {
		if passphrase := os.Getenv(variable); passphrase != "" {
			if key.Decrypt([]byte(passphrase)) != nil {
				return fmt.Errorf("the passphrase in $%s does not unlock it", variable)
			}
			return nil
		}
	}
	return errors.New("it needs a passphrase; put that in $BUNDLE_PASSPHRASE")
}

// Encoding is openpgp.DetachSign for bytes, or openpgp.ArmoredDetachSign for ASCII.
type Encoding func(io.Writer, *openpgp.Entity, io.Reader, *packet.Config) error

// Sign returns a signature of the parts, one after the other. It carries date,
// which keeps it reproducible, or the key's own if that is later.
func (s *Signer) Sign(ctx context.Context, encode Encoding, date time.Time, parts ...*vfs.Content) ([]byte, error) {
	primary, _ := s.key.Entity.PrimarySelfSignature()
	date = slices.MaxFunc([]time.Time{date, s.key.PublicKey.CreationTime, s.key.SelfSignature.CreationTime, primary.CreationTime}, time.Time.Compare)
	config := &packet.Config{
		DefaultHash: crypto.SHA256, SigningKeyId: s.key.PublicKey.KeyId, Time: func() time.Time { return date },
		NonDeterministicSignaturesViaNotation: new(false),
	}
	r, w := io.Pipe()
	go func() { w.CloseWithError(vfs.Concatenate(ctx, w, parts...)) }()
	var signature bytes.Buffer
	defer r.Close()
	if err := encode(&signature, s.key.Entity, r, config); err != nil {
		return nil, fmt.Errorf("cannot sign it: %w", err)
	}
	return signature.Bytes(), nil
}
