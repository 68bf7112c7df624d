// Package gowork finds the Go workspace around a module, as the go command does.
package gowork

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"
)

// A Workspace is a go.work file.
type Workspace struct {
	Path string // absolute
	*modfile.WorkFile
}

// Locate returns the go.work that the go command would use in dir, if any.
func Locate(dir string) string {
	switch name := os.Getenv("GOWORK"); name {
	case "", "auto":
		return above(dir, "go.work")
	case "off":
		return ""
	default:
		return name
	}
}

// Read reads a go.work.
func Read(name string) (*Workspace, error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("the Go workspace cannot be read (%w): fix that, or set GOWORK=off", err)
	}
	file, err := modfile.ParseWork(name, bytes.TrimPrefix(text, []byte("\ufeff")), nil)
	if err != nil {
		return nil, fmt.Errorf("%w: fix it, or set GOWORK=off", err)
	}
	return &Workspace{resolved(name), file}, nil
}

// DirOf returns the folder of one of the workspace's modules.
func (w *Workspace) DirOf(use *modfile.Use) string {
	dir := filepath.FromSlash(use.Path)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(filepath.Dir(w.Path), dir)
	}
	return dir
}

// LeavesOut reports whether the module at root is inside a workspace that does not
// list it. The go command then refuses to build it, unless GOWORK is off.
func LeavesOut(root string) bool {
	w, err := Read(Locate(root))
	if err != nil {
		return false // there is none, or the go command reports it
	}
	root = resolved(root)
	return !slices.ContainsFunc(w.Use, func(use *modfile.Use) bool { return resolved(w.DirOf(use)) == root })
}

// ModuleOf returns the root of the module that dir is in, or else dir.
func ModuleOf(dir string) string {
	if mod := above(dir, "go.mod"); mod != "" {
		return filepath.Dir(mod)
	}
	return dir
}

// above returns the nearest plain file of that name in dir or a folder above it, if any.
func above(dir, name string) string {
	for dir = resolved(dir); ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
			return filepath.Join(dir, name)
		} else if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// resolved returns an absolute path, without links if it exists.
func resolved(path string) string {
	path, _ = filepath.Abs(path) // without a working folder, nothing is found
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
