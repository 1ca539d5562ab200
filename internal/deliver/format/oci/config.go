package oci

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/bundle/bundle/internal/base/text"
	"github.com/bundle/bundle/internal/base/vfs"
	"github.com/bundle/bundle/internal/deliver/compress"
	"github.com/bundle/bundle/internal/plan"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// startFromBase keeps the base's layers and configuration.
func (i *image) startFromBase() (err error) {
	base, name := i.Image.Base, i.Request.Image.Base
	if i.config, err = v1.ParseConfigFile(bytes.NewReader(base.Image.Config)); err != nil {
		return fmt.Errorf("base image %s: its configuration is damaged: %w", name, err)
	}
	if i.config.OS != i.OS || i.config.Architecture != i.Arch {
		return fmt.Errorf("base image %s is for %s, and the bundle for %s/%s", name, text.Printable(i.config.OS+"/"+i.config.Architecture), i.OS, i.Arch)
	}
	if len(i.config.RootFS.DiffIDs) != len(base.Image.Layers) {
		return fmt.Errorf("base image %s: its configuration and its manifest differ in the number of layers", name)
	}
	for _, layer := range base.Image.Layers {
		if _, known := layerTypes[compress.Method(layer.Compression)]; !known {
			return fmt.Errorf("base image %s has a layer compressed with %s, which an OCI image cannot hold; copy it with skopeo first", name, layer.Compression)
		}
	}
	i.beneath, i.accounts = base.Tree, readAccounts(base.Tree)
	return nil
}

// configure lays the manifest's settings over those of the base.
func (i *image) configure() error {
	wanted, c := i.Request.Image, &i.config.Config
	entrypoint, err := i.entrypoint()
	if err != nil {
		return err
	}
	if entrypoint != nil {
		c.Entrypoint, c.Cmd = entrypoint, nil // the base's command was for the base's entry point
	}
	if wanted.Command != nil {
		c.Cmd = wanted.Command
	}
	if err := i.checkUser(wanted.User); err != nil {
		return fmt.Errorf("image: user %s: %w", wanted.User, err)
	}
	c.User, c.WorkingDir = cmp.Or(wanted.User, c.User), cmp.Or(wanted.WorkDir, c.WorkingDir)
	c.Env = setVariables(c.Env, slices.Concat([]string{i.pathVariable()}, wanted.Environment))
	for _, port := range wanted.Ports {
		if c.ExposedPorts == nil {
			c.ExposedPorts = map[string]struct{}{}
		}
		number, protocol, _ := strings.Cut(port, "/")
		c.ExposedPorts[number+"/"+cmp.Or(protocol, "tcp")] = struct{}{}
	}
	// The base's standard labels describe the base.
	labels := maps.Collect(maps.All(c.Labels))
	maps.DeleteFunc(labels, func(name, _ string) bool { return strings.HasPrefix(name, annotationPrefix) })
	maps.Copy(labels, i.annotations())
	for _, label := range wanted.Labels {
		name, value, _ := strings.Cut(label, "=")
		labels[name] = value
	}
	c.Labels, i.config.Created = labels, v1.Time{Time: i.Time}
	return nil
}

func (i *image) checkUser(written string) error {
	user, group, _ := strings.Cut(written, ":")
	if _, err := i.accounts.users.number(cmp.Or(user, "root")); err != nil {
		return err
	}
	_, err := i.accounts.groups.number(cmp.Or(group, "root"))
	return err
}

const annotationPrefix = "org.opencontainers.image."

// annotations returns the standard ones that the manifest has values for.
func (i *image) annotations() map[string]string {
	r, annotations := i.Request, map[string]string{}
	for name, value := range map[string]string{
		"title": r.Name, "version": r.Version, "created": i.Time.Format(time.RFC3339),
		"description": strings.TrimSpace(r.Description), "authors": r.Maintainer, "licenses": r.License, "url": r.Homepage,
	} {
		if value != "" {
			annotations[annotationPrefix+name] = value
		}
	}
	return annotations
}

// pathVariable returns the base's PATH, with the bundle's programs on it.
func (i *image) pathVariable() string {
	value := defaultPath
	for _, variable := range i.config.Config.Env {
		if inherited, ok := strings.CutPrefix(variable, "PATH="); ok {
			value = inherited
		}
	}
	bin := path.Join(i.Request.Prefix, "bin")
	if i.Tree.Get("bin") != nil && !strings.Contains(bin, ":") && !slices.Contains(strings.Split(value, ":"), bin) {
		value = bin + ":" + value
	}
	return "PATH=" + value
}

func setVariables(environment, variables []string) []string {
	for _, variable := range variables {
		name, _, _ := strings.Cut(variable, "=")
		environment = slices.DeleteFunc(environment, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		environment = append(environment, variable)
	}
	return environment
}

// entrypoint returns the one that was asked for, or else the only program. It
// returns nil for a bundle without programs.
func (i *image) entrypoint() ([]string, error) {
	wanted, programs := slices.Clone(i.Request.Image.Entrypoint), i.programs()
	if len(wanted) == 0 {
		if len(programs) > 1 {
			return nil, fmt.Errorf("the image needs one entry point, and the bundle has the programs %s; choose with --entrypoint", text.Some(programs, 5))
		}
		if len(programs) == 0 {
			return nil, nil
		}
		wanted = programs
	}
	candidates := []string{wanted[0]}
	if !path.IsAbs(wanted[0]) {
		candidates = nil
		for _, dir := range []string{"bin", "sbin", "."} {
			candidates = append(candidates, path.Join(i.Request.Prefix, dir, wanted[0]))
		}
	}
	for _, candidate := range candidates {
		if i.isExecutable(candidate) {
			wanted[0] = candidate
			return wanted, nil
		}
	}
	return nil, fmt.Errorf("the entry point %q is no program of the image; the bundle has %s; arguments go under image.entrypoint or image.command",
		wanted[0], cmp.Or(text.Some(programs, 5), "none"))
}

// programs lists the commands in bin and sbin, each once. If there are none, it
// lists the programs elsewhere.
func (i *image) programs() []string {
	var commands, others []string
	seen := map[string]bool{}
	for file := range i.Tree.Files() {
		real := i.Tree.Real(file.Path)
		node := i.Tree.Get(real)
		switch dir := path.Dir(file.Path); {
		case real == "" || node.Content == nil || node.Mode&0o111 == 0 || seen[real]:
		case dir == "bin" || dir == "sbin":
			commands, seen[real] = append(commands, file.Path), true
		case file.Role == plan.RoleProgram:
			others = append(others, file.Path)
		}
	}
	if len(commands) > 0 {
		return commands
	}
	return others
}

func (i *image) isExecutable(name string) bool {
	roots := []*vfs.Root{vfs.NewRoot(i.beneath)}
	if files, err := i.Installed(""); err == nil {
		roots = append(roots, vfs.NewRoot(files))
	}
	return slices.ContainsFunc(roots, func(root *vfs.Root) bool {
		entry, err := root.Resolve(name)
		return err == nil && entry.Info.Mode().IsRegular() && entry.Info.Mode()&0o111 != 0
	})
}
