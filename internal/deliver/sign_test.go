package deliver

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bundle/bundle/internal/base/testkit"
	"github.com/bundle/bundle/internal/plan"
	"github.com/bundle/bundle/manifest"
)

const gpg = "gpg --batch --quiet --pinentry-mode loopback --passphrase secret "

// keyring returns a workspace whose gpg has a home, and an agent, of its own.
func keyring(t *testing.T) *testkit.Workspace {
	w := testkit.New(t, "gpg", "gpgconf", "rpm", "ar")
	// The path of the agent's socket has to be short.
	home, err := os.MkdirTemp("", "gpg")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GNUPGHOME", home)
	t.Cleanup(func() { w.Sh(`gpgconf --kill gpg-agent; rm -rf "$GNUPGHOME"`) })
	w.Sh(`echo 's2k-count 65536' >"$GNUPGHOME/gpg-agent.conf"`)
	return w
}

func signedJob(t *testing.T, w *testkit.Workspace, signature manifest.Signature) *plan.Bundle {
	job := newJob(t, w, sample(), manifest.Deb, manifest.RPM)
	job.Request.Deb.Signature, job.Request.RPM.Signature = signature, signature
	return job
}

const verifyDeb = "ar p dist/*.deb _gpgorigin >signature; ar p dist/*.deb debian-binary control.tar.gz data.tar.gz | gpg --status-fd 1 --verify signature - 2>/dev/null"

func TestSignedPackagesVerify(t *testing.T) {
	w := keyring(t)
	t.Setenv("BUNDLE_PASSPHRASE", "secret")
	for algorithm, armor := range map[string]string{"rsa2048": "--armor", "ed25519": ""} {
		w.Sh(gpg + "--quick-generate-key " + algorithm + " " + algorithm + " sign never; " +
			gpg + armor + " --export-secret-keys " + algorithm + " >key; gpg --armor --export " + algorithm + " >public")
		job := signedJob(t, w, manifest.Signature{KeyFile: "key"})
		if first := mustWrite(t, job); !slices.Equal(first, mustWrite(t, job)) {
			t.Errorf("%s: two signatures differ", algorithm)
		}
		expect(t, w, verifyDeb+" | grep -c 'GOODSIG.*"+algorithm+"'", "1")
		if output, ok := w.Try("rpm --dbpath $PWD/db -K dist/*.rpm"); ok {
			t.Errorf("%s: accepted without the key: %s", algorithm, output)
		}
		expect(t, w, "rpm --dbpath $PWD/db --import public; rpm --dbpath $PWD/db -K dist/*.rpm | cut -d: -f2", "digests signatures OK")
	}
}

func TestChoosingAndUnlockingAKey(t *testing.T) {
	w := keyring(t)
	const fingerprints = "gpg --with-colons --list-keys one 2>/dev/null | awk -F: '/^fpr/ {print $10}'"
	w.Sh(gpg + "--quick-generate-key one ed25519 cert never; " + gpg + "--quick-generate-key two ed25519 sign never; " +
		gpg + "--faked-system-time 20200101T000000 --quick-generate-key old ed25519 sign 1d; " +
		gpg + "--quick-add-key $(" + fingerprints + ") ed25519 sign never; " +
		gpg + "--export-secret-keys one two >both; " + gpg + "--export-secret-keys old >expired; " +
		gpg + "--export-secret-subkeys one >subkeys; gpg --export two >public")
	ids := strings.Fields(w.Sh(fingerprints))
	check := func(file, id string) error {
		return Check(&signedJob(t, w, manifest.Signature{KeyFile: file, KeyID: id}).Request.Manifest)
	}
	expectError(t, check("both", ""), "choose one with key_id")
	expectError(t, check("both", "0123456789abcdef"), "no secret key 0123456789abcdef")
	expectError(t, check("public", ""), "no secret key")
	expectError(t, check("expired", ""), "has not expired")
	expectError(t, check("subkeys", ""), "put that in $BUNDLE_PASSPHRASE")
	t.Setenv("NFPM_PASSPHRASE", "wrong")
	t.Setenv("NFPM_DEB_PASSPHRASE", "secret")
	expectError(t, check("subkeys", ""), "$NFPM_PASSPHRASE does not unlock it")
	t.Setenv("NFPM_RPM_PASSPHRASE", "secret")
	for _, signature := range []manifest.Signature{{KeyFile: "subkeys"}, {KeyFile: "both", KeyID: ids[0]}, {KeyFile: "both", KeyID: "0x" + ids[1][24:]}} {
		mustWrite(t, signedJob(t, w, signature))
		expect(t, w, verifyDeb+" | grep -c 'VALIDSIG "+ids[1]+"'", "1")
	}
}
