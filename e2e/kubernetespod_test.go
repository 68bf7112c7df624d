//go:build ecosystem

package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/kgen/kgen/e2e/internal/await"
	"github.com/kgen/kgen/e2e/internal/proc"
)

// This file does a kubelet's work for a pod, with processes in place of containers. It departs
// from the pod in two ways: absolute paths are moved under a folder of the pod's own, and the
// port of the probes is a free one on loopback.

type podSpec struct {
	InitContainers, Containers    []container
	TerminationGracePeriodSeconds int
	Volumes                       []struct {
		Name      string
		Projected struct {
			Sources []struct{ Secret secretSource }
		}
	}
}

type secretSource struct {
	Name     string
	Optional bool
	Items    []struct{ Key, Path string }
}

type container struct {
	Name, Image string
	Args        []string
	EnvFrom     []struct{ ConfigMapRef struct{ Name string } }
	Env         []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef     struct{ FieldPath string }
			SecretKeyRef struct{ Name, Key string }
		}
	}
	VolumeMounts []struct{ Name, MountPath string }
	Ports        []struct {
		Name          string
		ContainerPort int
	}
	StartupProbe, LivenessProbe, ReadinessProbe httpProbe
}

type httpProbe struct {
	HTTPGet struct{ Path, Port string }
}

type pod struct {
	deployment
	resource
	env     []string // of the container that runs
	addr    string
	process *proc.Process
	volumes string // the folder that has one for each
}

// newPod runs the pod's init containers, and returns the failure of one.
func (d deployment) newPod(r resource) (*pod, error) {
	d.t.Helper()
	p := &pod{deployment: d, resource: r, volumes: d.t.TempDir()}
	for _, volume := range r.Spec.Volumes {
		dir := filepath.Join(p.volumes, volume.Name)
		p.check(os.Mkdir(dir, 0o700))
		for _, source := range volume.Projected.Sources {
			p.writeSecret(source.Secret, dir)
		}
	}
	return p, p.complete(r.Spec.InitContainers)
}

func (p *pod) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatalf("pod %s: %v", p.Metadata.Name, err)
	}
}

// complete runs containers to their end, one after another.
func (p *pod) complete(containers []container) error {
	p.t.Helper()
	for _, c := range containers {
		if ran := execute(p.t, p.environment(c), "", binaryOf(p.t, p.project), c.Args...); ran.status != 0 {
			return fmt.Errorf("container %s: %v", c.Name, ran)
		}
	}
	return nil
}

// start runs the service's container, and waits until it passes each probe.
func (p *pod) start() {
	p.t.Helper()
	c := p.Spec.Containers[0]
	p.env = p.environment(c)
	cmd := exec.Command(binaryOf(p.t, p.project), c.Args...)
	cmd.Env = p.env
	var err error
	p.process, err = proc.Start(cmd, filepath.Join(p.t.TempDir(), "log"))
	p.check(err)
	p.t.Cleanup(p.process.Kill)
	serving := regexp.MustCompile(`serving health.*"addr":"([^"]+)"`)
	for _, probe := range []httpProbe{c.StartupProbe, c.LivenessProbe, c.ReadinessProbe} {
		if probe.HTTPGet.Port != c.Ports[0].Name {
			p.t.Fatalf("a probe has the port %q, and the container %v", probe.HTTPGet.Port, c.Ports)
		}
		p.check(await.Until(p.t.Context(), 90*time.Second, func(ctx context.Context) error {
			log := p.process.Tail(1000)
			found := serving.FindStringSubmatch(log)
			switch {
			case p.process.Exited():
				return await.Hopeless(errors.New("it exited:\n" + log))
			case found == nil:
				return errors.New("it is not serving:\n" + log)
			}
			p.addr = found[1]
			return getJSON(ctx, "http://"+p.addr+probe.HTTPGet.Path, nil)
		}))
	}
}

// exec is kubectl exec.
func (p *pod) exec(stdin string, args ...string) string {
	p.t.Helper()
	ran := execute(p.t, p.env, stdin, binaryOf(p.t, p.project), args...)
	if ran.status != 0 {
		p.t.Fatalf("%s in pod %s: %v", args, p.Metadata.Name, ran)
	}
	return ran.stdout
}

func (p *pod) stop() {
	p.t.Helper()
	p.check(p.process.Signal(syscall.SIGTERM))
	kill := time.AfterFunc(time.Duration(p.Spec.TerminationGracePeriodSeconds)*time.Second, p.process.Kill)
	defer kill.Stop()
	if status := p.process.ExitCode(); status != 0 {
		p.t.Errorf("pod %s exited with %d:\n%s", p.Metadata.Name, status, p.process.Tail(30))
	}
}

// environment mounts a container's volumes, and returns its variables.
func (p *pod) environment(c container) (env []string) {
	p.t.Helper()
	root := p.t.TempDir()
	for _, mount := range c.VolumeMounts {
		at := filepath.Join(root, mount.MountPath)
		p.check(errors.Join(os.MkdirAll(filepath.Dir(at), 0o700), os.Symlink(filepath.Join(p.volumes, mount.Name), at)))
	}
	values := map[string]string{}
	for _, from := range c.EnvFrom {
		maps.Copy(values, p.data("configmap", from.ConfigMapRef.Name, false))
	}
	for _, v := range c.Env {
		switch field, secret := v.ValueFrom.FieldRef.FieldPath, v.ValueFrom.SecretKeyRef; {
		case field == "metadata.name":
			values[v.Name] = p.Metadata.Name
		case field != "":
			values[v.Name] = p.Metadata.Labels[strings.TrimSuffix(strings.TrimPrefix(field, "metadata.labels['"), "']")]
		case secret.Name != "":
			values[v.Name] = p.data("secret", secret.Name, false)[secret.Key]
		default:
			for name, value := range values {
				v.Value = strings.ReplaceAll(v.Value, "$("+name+")", value)
			}
			values[v.Name] = v.Value
		}
	}
	for name, value := range values {
		switch {
		case strings.HasPrefix(value, "/"), strings.HasPrefix(value, "sqlite:/"):
			value = strings.Replace(value, "/", root+"/", 1)
		case name == "HTTP_ADDR":
			if value != fmt.Sprint(":", c.Ports[0].ContainerPort) {
				p.t.Fatalf("the service listens on %s, and the container has %v", value, c.Ports)
			}
			value = "127.0.0.1:0"
		}
		env = append(env, name+"="+value)
	}
	return env
}

func (p *pod) writeSecret(source secretSource, dir string) {
	p.t.Helper()
	files := p.data("secret", source.Name, source.Optional)
	if source.Items != nil {
		chosen := map[string]string{}
		for _, item := range source.Items {
			chosen[item.Path] = files[item.Key]
		}
		files = chosen
	}
	for name, text := range files {
		path := filepath.Join(dir, name)
		p.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o400)))
	}
}

// data returns that of a ConfigMap or a Secret.
func (p *pod) data(kind, name string, optional bool) map[string]string {
	p.t.Helper()
	text := p.must("get", kind, name, "--output", "json", fmt.Sprint("--ignore-not-found=", optional))
	if text == "" {
		return nil
	}
	var r resource
	p.check(json.Unmarshal([]byte(text), &r))
	for key, value := range r.Data {
		if kind == "secret" {
			decoded, err := base64.StdEncoding.DecodeString(value)
			p.check(err)
			r.Data[key] = string(decoded)
		}
	}
	return r.Data
}

// getJSON requires the status 200, and decodes the body unless into is nil.
func getJSON(ctx context.Context, url string, into any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", url, resp.Status)
	}
	if into == nil {
		return nil
	}
	return json.NewDecoder(resp.Body).Decode(into)
}
