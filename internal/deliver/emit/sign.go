package emit

import (
	"bytes"
	"cmp"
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
	"github.com/bundle/bundle/manifest"
)

// A signer makes detached OpenPGP signatures.
type signer struct {
	entity *openpgp.Entity
	config *packet.Config
	isRSA  bool
}

// loadSigner returns nil if no signature is asked for.
func loadSigner(m *manifest.Manifest, s manifest.Signature, format manifest.Format, date time.Time) (*signer, error) {
	if s.KeyFile == "" {
		if s.KeyID != "" {
			return nil, fmt.Errorf("%s.signature has a key_id, but no key_file", format)
		}
		return nil, nil
	}
	key, err := readKey(m.Path(s.KeyFile), s.KeyID)
	if err == nil {
		err = unlock(key.PrivateKey, format)
	}
	if err != nil {
		return nil, fmt.Errorf("signing key %s: %w", m.Path(s.KeyFile), err)
	}
	// The signature's time is reproducible too, but cannot precede the key's.
	primary, _ := key.Entity.PrimarySelfSignature()
	date = slices.MaxFunc([]time.Time{date, key.PublicKey.CreationTime, key.SelfSignature.CreationTime, primary.CreationTime}, time.Time.Compare)
	algorithm := key.PublicKey.PubKeyAlgo
	return &signer{
		entity: key.Entity,
		isRSA:  algorithm == packet.PubKeyAlgoRSA || algorithm == packet.PubKeyAlgoRSASignOnly,
		config: &packet.Config{
			DefaultHash: crypto.SHA256, SigningKeyId: key.PublicKey.KeyId, Time: func() time.Time { return date },
			NonDeterministicSignaturesViaNotation: new(false),
		},
	}, nil
}

func readKey(name, id string) (openpgp.Key, error) {
	data, err := readSmallFile(name)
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

func unlock(key *packet.PrivateKey, format manifest.Format) error {
	if !key.Encrypted {
		return nil
	}
	for _, variable := range []string{"BUNDLE_PASSPHRASE", "NFPM_" + strings.ToUpper(string(format)) + "_PASSPHRASE", "NFPM_PASSPHRASE"} {
		if passphrase := os.Getenv(variable); passphrase != "" {
			if key.Decrypt([]byte(passphrase)) != nil {
				return fmt.Errorf("the passphrase in $%s does not unlock it", variable)
			}
			return nil
		}
	}
	return errors.New("it needs a passphrase; put that in $BUNDLE_PASSPHRASE")
}

// sign returns a signature of the parts, one after the other.
func (s *signer) sign(ctx context.Context, parts ...*vfs.Content) ([]byte, error) {
	return s.signWith(ctx, openpgp.DetachSign, parts)
}

// signArmored is sign with a result in ASCII.
func (s *signer) signArmored(ctx context.Context, parts ...*vfs.Content) ([]byte, error) {
	return s.signWith(ctx, openpgp.ArmoredDetachSign, parts)
}

func (s *signer) signWith(ctx context.Context, sign func(io.Writer, *openpgp.Entity, io.Reader, *packet.Config) error, parts []*vfs.Content) ([]byte, error) {
	r, w := io.Pipe()
	go func() { w.CloseWithError(concatenate(ctx, w, parts...)) }()
	var signature bytes.Buffer
	if err := cmp.Or(sign(&signature, s.entity, r, s.config), r.Close()); err != nil {
		return nil, fmt.Errorf("cannot sign it: %w", err)
	}
	return signature.Bytes(), nil
}
