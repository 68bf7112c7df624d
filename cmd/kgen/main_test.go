package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// hangTimeout ends a test whose process hangs.
const hangTimeout = time.Minute

var minimal = []string{"new", "--module", "example.com/orders", "--semantics", "at-least-once"}

func TestMain(m *testing.M) {
	// Under the race detector a process otherwise waits a second before it exits.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	testscript.Main(m, map[string]func(){"kgen": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"refused": exits(exitBadInput, false), "stops": exits(exitFinding, false), "finds": exits(exitFinding, true),
			"json": jsonField, "edit": edit,
		},
	})
}

// exits returns a script's command that runs a program which must end with the
// given status and, unless it writes, change no file.
func exits(status int, writes bool) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		before := snapshot(ts.Getenv("WORK"))
		err := ts.Exec(args[0], args[1:]...)
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != status {
			ts.Fatalf("got %v, want exit status %d", err, status)
		}
		if changed := snapshot(ts.Getenv("WORK")) != before; changed != writes {
			ts.Fatalf("the folder has changed: %v, want %v", changed, writes)
		}
	}
}

// edit replaces the first args[1] in the file args[0] with args[2]. Both may hold \n.
func edit(ts *testscript.TestScript, _ bool, args []string) {
	text, unescape := ts.ReadFile(args[0]), strings.NewReplacer(`\n`, "\n").Replace
	if !strings.Contains(text, unescape(args[1])) {
		ts.Fatalf("%s does not hold %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(text, unescape(args[1]), unescape(args[2]), 1)), 0o666))
}

// jsonField checks that stdout is one JSON value, with args[1] at the dotted
// path args[0].
func jsonField(ts *testscript.TestScript, _ bool, args []string) {
	value := json.RawMessage(ts.ReadFile("stdout"))
	for step := range strings.SplitSeq(args[0], ".") {
		if i, err := strconv.Atoi(step); err == nil {
			var list []json.RawMessage
			ts.Check(json.Unmarshal(value, &list))
			value = list[i]
			continue
		}
		var object map[string]json.RawMessage
		ts.Check(json.Unmarshal(value, &object))
		value = object[step]
	}
	var got bytes.Buffer
	if err := json.Compact(&got, value); err != nil || got.String() != args[1] {
		ts.Fatalf("%s is %s, want %s", args[0], &got, args[1])
	}
}

// snapshot returns the names and contents of all that dir holds.
func snapshot(dir string) string {
	var out strings.Builder
	fsys := os.DirFS(dir)
	_ = fs.WalkDir(fsys, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		if path == ".tmp" { // a script's TMPDIR
			return fs.SkipDir
		}
		out.WriteString(path + "\n")
		if entry.IsDir() {
			return nil
		}
		content, err := fs.ReadFile(fsys, path)
		out.Write(content)
		return err
	})
	return out.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func textOf(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

func editFile(t *testing.T, path, old, text string) {
	t.Helper()
	before := textOf(t, path)
	if !strings.Contains(before, old) {
		t.Fatalf("%s does not hold %q", path, old)
	}
	must(t, os.WriteFile(path, []byte(strings.Replace(before, old, text, 1)), 0o666))
}

func command(t *testing.T, dir, name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), hangTimeout)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	return cmd
}

func succeed(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
}

func checkRefused(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exitBadInput || !strings.Contains(string(out), want) {
		t.Errorf("%v with %q, want exit status %d with %q", cmd.ProcessState, out, exitBadInput, want)
	}
	if left := snapshot(cmd.Dir); left != "" {
		t.Errorf("left behind: %.200s", left)
	}
}

func TestWithoutATerminalItNamesTheMissingFlags(t *testing.T) {
	const want = "missing --module and --semantics (at-least-once, exactly-once or at-most-once)"
	t.Run("closed input", func(t *testing.T) {
		checkRefused(t, command(t, t.TempDir(), "sh", "-c", "exec kgen new <&-"), want)
	})
	t.Run("one newline", func(t *testing.T) {
		cmd := command(t, t.TempDir(), "kgen", "new")
		cmd.Stdin = strings.NewReader("\n")
		checkRefused(t, cmd, want)
	})
	t.Run("a pipe that stays open", func(t *testing.T) {
		cmd := command(t, t.TempDir(), "kgen", "new")
		if _, err := cmd.StdinPipe(); err != nil {
			t.Fatal(err)
		}
		checkRefused(t, cmd, want)
	})
}

func TestSameBytesInAnyEnvironment(t *testing.T) {
	zones := []string{"UTC", "Asia/Kolkata", "America/St_Johns", "Pacific/Kiritimati"}
	locales := []string{"C", "tr_TR.UTF-8", "de_DE.ISO-8859-1"}
	var first string
	for i := range 50 {
		dir := t.TempDir()
		cmd := command(t, dir, "kgen", append(minimal, "--start", "2026-03-29T02:30:00+02:00", "--set", "consumer.workers=8", "--set", "topic.partitions=3")...)
		if i > 0 {
			cmd.Env = []string{
				"PATH=", "HOME=" + t.TempDir(), "GOMODCACHE=" + t.TempDir(), "GORACE=" + os.Getenv("GORACE"),
				"TZ=" + zones[i%len(zones)], "LC_ALL=" + locales[i%len(locales)],
			}
		}
		succeed(t, cmd)
		if got := snapshot(dir); i == 0 {
			first = got
		} else if got != first {
			t.Fatalf("the project differs under %v", cmd.Env)
		}
	}
}

func TestFullDiskLeavesNothing(t *testing.T) {
	// A limit on the size of files fails a write partway, as a full disk does.
	script := "ulimit -f 4 && exec kgen " + strings.Join(minimal, " ")
	checkRefused(t, command(t, t.TempDir(), "sh", "-c", script), "file too large")
}

func TestKillWhileWritingLeavesAllOrNothing(t *testing.T) {
	whole := t.TempDir()
	succeed(t, command(t, whole, "kgen", minimal...))
	for range 5 {
		dir := t.TempDir()
		cmd := command(t, dir, "kgen", minimal...)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(hangTimeout); time.Now().Before(deadline); {
			if entries, _ := os.ReadDir(dir); len(entries) > 0 {
				break
			}
		}
		_ = cmd.Process.Kill() // it may have finished
		_ = cmd.Wait()
		if got := snapshot(filepath.Join(dir, "orders")); got != "" && got != snapshot(filepath.Join(whole, "orders")) {
			t.Fatal("the kill left part of a project")
		}
		succeed(t, command(t, dir, "kgen", minimal...))
		if snapshot(dir) != snapshot(whole) {
			entries, _ := os.ReadDir(dir)
			t.Fatalf("the next run left %v, want only the whole project", entries)
		}
	}
}
