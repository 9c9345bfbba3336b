// Install puts the last commit of a checkout into a folder that serves as a
// module proxy, for users who cannot reach the repository:
//
//	go run -C internal/lab ./e2e/install CHECKOUT FOLDER VERSION
//
// Its test installs the module from such a folder, and from a git URL.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: install CHECKOUT FOLDER VERSION")
	}
	if err := publish(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func publish(checkout, folder, version string) error {
	checkout, err := filepath.Abs(checkout)
	if err != nil {
		return err
	}
	goMod, err := exec.Command("git", "-C", checkout, "show", "HEAD:go.mod").Output()
	if err != nil {
		return fmt.Errorf("read go.mod from the last commit in %s: %w", checkout, err)
	}
	m := module.Version{Path: modfile.ModulePath(goMod), Version: version}
	var archive bytes.Buffer
	if err := zip.CreateFromVCS(&archive, m, checkout, "HEAD", ""); err != nil {
		return err
	}
	// CreateFromVCS has checked both.
	path, _ := module.EscapePath(m.Path)
	name, _ := module.EscapeVersion(version)
	dir := filepath.Join(folder, path, "@v")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	write := func(name string, data []byte) error { return os.WriteFile(filepath.Join(dir, name), data, 0o644) }
	listed, _ := os.ReadFile(filepath.Join(dir, "list")) // absent in a new folder
	versions := slices.Compact(slices.Sorted(slices.Values(append(strings.Fields(string(listed)), version))))
	return errors.Join(
		write(name+".zip", archive.Bytes()),
		write(name+".mod", goMod),
		write(name+".info", fmt.Appendf(nil, "{\"Version\":%q}\n", version)),
		write("list", []byte(strings.Join(versions, "\n")+"\n")),
	)
}
