package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// A program is what a contestant runs: a service or a peer.
type program interface {
	// build returns the program's command line, and builds it if it has not yet.
	build(context.Context, *builder) ([]string, error)
}

// builder builds programs from the repository at root, in dir.
type builder struct {
	root, dir string
	built     map[string][]string
}

// source returns the path of a file of this command.
func (b *builder) source(path ...string) string {
	return filepath.Join(b.root, "e2e", "bench", filepath.Join(path...))
}

// once returns the command line of the program with this name. The first time,
// it calls build with a path to write to.
func (b *builder) once(name string, build func(out string) ([]string, error)) ([]string, error) {
	if b.built[name] == nil {
		log.Print("building ", name)
		out, err := os.MkdirTemp(b.dir, "build-")
		if err != nil {
			return nil, err
		}
		command, err := build(filepath.Join(out, "program"))
		if err != nil {
			return nil, err
		}
		b.built[name] = command
	}
	return b.built[name], nil
}

// goBuild trims paths, so that Go's cache serves a project in any folder.
func goBuild(ctx context.Context, dir, pkg, out string, env ...string) ([]string, error) {
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-w", "-o", out, pkg)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	return []string{out}, execute(cmd)
}

func copyFile(to, from string) error {
	text, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, text, 0o644)
}

func execute(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// goPeer is one of the peers in the folder peer.
type goPeer string

func (p goPeer) build(ctx context.Context, b *builder) ([]string, error) {
	command, err := b.once("the Go peers", func(out string) ([]string, error) { return goBuild(ctx, b.source(), "./peer", out) })
	return slices.Concat(command, []string{string(p)}), err
}

// decodingPeer is a goPeer with the starter's decoder. That is in an internal
// package, so the peer is built inside a generated project.
type decodingPeer string

func (p decodingPeer) build(ctx context.Context, b *builder) ([]string, error) {
	command, err := b.once("the Go peers with the starter's decoder", func(out string) ([]string, error) {
		dir, err := starter.generate(ctx, b)
		if err != nil {
			return nil, err
		}
		peer := filepath.Join(dir, "cmd", "peer")
		if err := os.CopyFS(peer, os.DirFS(b.source("peer"))); err != nil {
			return nil, err
		}
		if err := copyFile(filepath.Join(peer, "decode.go"), b.source("testdata", "decode.go")); err != nil {
			return nil, err
		}
		// A workspace lends the project the peers' dependencies.
		workspace := exec.CommandContext(ctx, "go", "work", "init", ".", filepath.Join(b.root, "e2e"))
		workspace.Dir = dir
		if err := execute(workspace); err != nil {
			return nil, err
		}
		return goBuild(ctx, dir, "./cmd/peer", out)
	})
	return slices.Concat(command, []string{string(p)}), err
}

// confluentPeer is the module in the folder confluent, reading this codec. It is built
// in a copy, with the packages that it lacks.
type confluentPeer string

func (p confluentPeer) build(ctx context.Context, b *builder) ([]string, error) {
	command, err := b.once("the peer on confluent-kafka-go, which needs a C compiler", func(out string) ([]string, error) {
		project, err := inProtobuf.service().generate(ctx, b)
		if err != nil {
			return nil, err
		}
		dir := filepath.Join(filepath.Dir(out), "module")
		types, initializer := filepath.Join("internal", "schemas"), filepath.Join("internal", "kgen", "codec", "protobuf", "protoinit")
		if err := errors.Join(
			os.CopyFS(dir, os.DirFS(b.source("confluent"))),
			os.CopyFS(filepath.Join(dir, "internal", "work"), os.DirFS(b.source("work"))),
			os.CopyFS(filepath.Join(dir, initializer), os.DirFS(filepath.Join(project, initializer))),
			os.Mkdir(filepath.Join(dir, types), 0o755),
			copyFile(filepath.Join(dir, types, "deposit.pb.go"), filepath.Join(project, types, "deposit.pb.go")),
		); err != nil {
			return nil, err
		}
		return goBuild(ctx, dir, ".", out, "CGO_ENABLED=1")
	})
	return slices.Concat(command, []string{string(p)}), err
}

// javaPeer is a folder under java, with a pom.xml and a Peer.java.
type javaPeer string

func (p javaPeer) build(ctx context.Context, b *builder) ([]string, error) {
	return b.once(string(p), func(classes string) ([]string, error) {
		jars, err := p.jars(ctx, b.source("java", string(p), "pom.xml"))
		if err != nil {
			return nil, err
		}
		path := classes + string(os.PathListSeparator) + filepath.Join(jars, "*")
		javac := exec.CommandContext(ctx, "javac", "-cp", path, "-d", classes, b.source("java", "Meter.java"), b.source("java", string(p), "Peer.java"))
		// The collector with the most throughput, and a heap that need not grow.
		return []string{"java", "-XX:+UseParallelGC", "-Xms1g", "-Xmx1g", "-Djava.io.tmpdir=.", "-XX:-UsePerfData",
			"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", path, "Peer"}, execute(javac)
	})
}

// jars returns a folder, in the cache, with the jars that pom lists.
func (p javaPeer) jars(ctx context.Context, pom string) (string, error) {
	text, err := os.ReadFile(pom)
	if err != nil {
		return "", err
	}
	cache := os.Getenv("KGEN_CACHE")
	if cache == "" {
		if cache, err = os.UserCacheDir(); err != nil {
			return "", fmt.Errorf("set KGEN_CACHE: %w", err)
		}
		cache = filepath.Join(cache, "kgen")
	}
	dir, err := filepath.Abs(filepath.Join(cache, fmt.Sprintf("bench-%s-%.4x", p, sha256.Sum256(text))))
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	// The folder appears whole or not at all, so an interrupted fetch is never trusted.
	partial := dir + "." + scratchName()
	defer os.RemoveAll(partial)
	if err := execute(exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "--file", pom, "-DoutputDirectory="+partial,
		"org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies")); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}
