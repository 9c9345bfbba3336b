// Image builds the container image without a container engine or a base image:
//
//	go run -C internal/lab ./image [-arch ARCH] [-tag NAME] [-build-tags TAGS] CHECKOUT FILE
//
// The file is an archive for docker load, crane push or skopeo. The same source
// and Go give the same image.
package main

import (
	"archive/tar"
	"bytes"
	"encoding/pem"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

var buildTags = flag.String("build-tags", "", "the tags for go build")

func main() {
	log.SetFlags(0)
	arch := flag.String("arch", runtime.GOARCH, "the architecture, as in GOARCH")
	tag := flag.String("tag", "routefeed:dev", "the image's name")
	if flag.Parse(); flag.NArg() != 2 {
		log.Fatal("usage: image [-arch ARCH] [-tag NAME] [-build-tags TAGS] CHECKOUT FILE")
	}
	if err := write(flag.Arg(0), flag.Arg(1), *arch, *tag); err != nil {
		log.Fatal(err)
	}
}

func write(checkout, file, arch, tag string) error {
	ref, err := name.NewTag(tag)
	if err != nil {
		return fmt.Errorf("-tag: %w", err)
	}
	program, err := compile(checkout, arch)
	if err != nil {
		return err
	}
	files, err := layerOf(program)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{User: "65532:65532", Entrypoint: []string{"/routefeed"}},
	})
	if err == nil {
		image, err = mutate.AppendLayers(image, files)
	}
	if err != nil {
		return err
	}
	return tarball.WriteToFile(file, ref, image)
}

// compile returns a static binary, since the image has no C library.
func compile(checkout, arch string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "routefeed-image-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "routefeed")
	cmd := exec.Command("go", "build", "-C", checkout, "-race=false", "-trimpath", "-tags="+*buildTags, "-ldflags=-s -w", "-o", program, "./examples/routefeed")
	cmd.Env, cmd.Stderr = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch), os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("build the command: %w", err)
	}
	return os.ReadFile(program)
}

func layerOf(program []byte) (v1.Layer, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, f := range []struct {
		name    string
		mode    int64
		content []byte
	}{
		{"etc/", 0o755, nil}, {"etc/ssl/", 0o755, nil}, {"etc/ssl/certs/", 0o755, nil},
		{"etc/ssl/certs/ca-certificates.crt", 0o644, publicCAs()},
		{"routefeed", 0o755, program},
	} {
		header := &tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.content))}
		if strings.HasSuffix(f.name, "/") {
			header.Typeflag = tar.TypeDir
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }, tarball.WithCompressedCaching)
}

// publicCAs are Mozilla's, and never those of the machine that builds. It leaves
// out the ones with a constraint, which a PEM file cannot hold.
func publicCAs() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}
