// Command dist builds kgen's release archives and their checksums. Run it from
// the repository's root, with the output folder and any OS/ARCH pairs.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kgen/kgen/generator"
)

var platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: dist DIR [OS/ARCH...]")
	}
	if len(os.Args) > 2 {
		platforms = os.Args[2:]
	}
	if err := release(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func release(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, platform := range platforms {
		name, archive, err := build(platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), archive, 0o666); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(dir, name))
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums.Bytes(), 0o666)
}

// build returns an archive of the binary, the README and the manual.
func build(platform string) (name string, archive []byte, err error) {
	system, arch, _ := strings.Cut(platform, "/")
	binary, suffix, pack := "kgen", ".tar.gz", packTar
	if system == "windows" {
		binary, suffix, pack = "kgen.exe", ".zip", packZip
	}
	temp, err := os.MkdirTemp("", "kgen-dist")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(temp)
	unnamed := filepath.Join(temp, "kgen")

	// -buildvcs=true overrides GOFLAGS, and makes it an error if git cannot name the commit.
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", filepath.Join(unnamed, binary), "./cmd/kgen")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
	if err := cmd.Run(); err != nil {
		return "", nil, err
	}
	info, err := buildinfo.ReadFile(filepath.Join(unnamed, binary))
	if err != nil {
		return "", nil, err
	}
	// This program is compiled from the same templates, so it has the same digest.
	id := generator.BuildOf(info, generator.ThisBuild().Digest).ID()
	name = fmt.Sprintf("kgen_%s_%s_%s_%s", generator.Version, id, system, arch)
	top := filepath.Join(temp, name)
	if err := os.Rename(unnamed, top); err != nil {
		return "", nil, err
	}
	readme, err := os.ReadFile("README.md")
	if err != nil {
		return "", nil, err
	}
	if err := errors.Join(os.WriteFile(filepath.Join(top, "README.md"), readme, 0o666), os.CopyFS(filepath.Join(top, "docs"), os.DirFS("docs"))); err != nil {
		return "", nil, err
	}
	var out bytes.Buffer
	err = pack(&out, os.DirFS(temp))
	return name + suffix, out.Bytes(), err
}

func packTar(w io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}

func packZip(w io.Writer, files fs.FS) error {
	archive := zip.NewWriter(w)
	return errors.Join(archive.AddFS(files), archive.Close())
}
