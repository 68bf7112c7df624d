package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// KubernetesVar names the folder that fetch-kubernetes fills.
const KubernetesVar = "KGEN_KUBERNETES"

// Kubernetes is a control plane without nodes: its controllers create pods, and none starts.
// It knows the resources of Strimzi, KEDA and the Prometheus operator, but has no operator.
type Kubernetes struct {
	// Kubectl is the program, and Env the environment in which it reaches this cluster.
	Kubectl string
	Env     []string

	bin, kubeconfig string
	parts           []*Store
}

// StartKubernetes starts etcd, an API server, and the controllers of workloads.
func StartKubernetes(ctx context.Context) (_ *Kubernetes, err error) {
	dir := os.Getenv(KubernetesVar)
	k := &Kubernetes{bin: filepath.Join(dir, "bin"), Kubectl: filepath.Join(dir, "bin", "kubectl")}
	if _, err := exec.LookPath(k.Kubectl); dir == "" || err != nil {
		return nil, fmt.Errorf("no Kubernetes in %q: use make ecosystem, or set %s to the folder that fetch-kubernetes fills", dir, KubernetesVar)
	}
	defer func() {
		if err != nil {
			k.Stop()
		}
	}()
	peers, sockets, err := reserveAddrs(1)
	if err != nil {
		return nil, err
	}
	defer release(sockets)
	for _, part := range []struct {
		name  string
		setUp func(*Store) error
	}{
		{"etcd", func(s *Store) error { return k.setUpEtcd(s, "http://"+peers[0]) }},
		{"kube-apiserver", k.setUpAPIServer},
		{"kube-controller-manager", k.setUpControllers},
	} {
		started, err := startStore(ctx, part.name, part.setUp)
		if err != nil {
			return nil, err
		}
		k.parts = append(k.parts, started)
	}
	crds := filepath.Join(dir, "crds")
	if err := k.run(ctx, "create", "--filename", crds); err != nil {
		return nil, err
	}
	return k, k.run(ctx, "wait", "--for", "condition=Established", "--timeout", "2m", "--filename", crds)
}

func (k *Kubernetes) setUpEtcd(s *Store, peer string) error {
	s.URL = "http://" + s.addr()
	s.command = k.command("etcd", "--unsafe-no-fsync", "--listen-client-urls", s.URL, "--advertise-client-urls", s.URL,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	s.ping = func(ctx context.Context) error { return answersOK(ctx, s.URL+"/health") }
	return nil
}

func (k *Kubernetes) setUpAPIServer(s *Store) error {
	tls, err := issueCredentials(filepath.Join(s.dir, "tls"))
	if err != nil {
		return err
	}
	token, tokens := rand.Text(), filepath.Join(s.dir, "tokens.csv")
	k.kubeconfig = filepath.Join(s.dir, "kubeconfig")
	k.Env = []string{"KUBECONFIG=" + k.kubeconfig, "HOME=" + s.dir}
	s.command = k.command("kube-apiserver", "--etcd-servers", k.parts[0].URL,
		"--bind-address", s.host, "--advertise-address", s.host, "--secure-port", s.port, "--endpoint-reconciler-type", "none",
		"--tls-cert-file", tls.server, "--tls-private-key-file", tls.server, "--token-auth-file", tokens,
		"--service-account-issuer", "test", "--service-account-key-file", tls.server, "--service-account-signing-key-file", tls.server,
		"--service-cluster-ip-range", "10.96.0.0/24", "--disable-admission-plugins", "ServiceAccount")
	s.ping = func(ctx context.Context) error { return k.run(ctx, "get", "--raw", "/readyz") }
	return errors.Join(
		os.WriteFile(tokens, []byte(token+",admin,admin,system:masters\n"), 0o600),
		os.WriteFile(k.kubeconfig, fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: admin, user: {token: %q}}]
`, s.addr(), tls.CA, token), 0o600))
}

func (k *Kubernetes) setUpControllers(s *Store) error {
	s.command = k.command("kube-controller-manager", "--kubeconfig", k.kubeconfig, "--secure-port", "0", "--leader-elect=false",
		"--controllers", "deployment,replicaset,statefulset,job,garbagecollector")
	s.ping = func(context.Context) error { return nil } // it serves nothing, and a test waits for the pods that it makes
	return nil
}

func (k *Kubernetes) command(program string, args ...string) func() *exec.Cmd {
	return func() *exec.Cmd { return exec.Command(filepath.Join(k.bin, program), args...) }
}

func (k *Kubernetes) run(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, k.Kubectl, args...)
	cmd.Env = k.Env
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// Stop kills the servers and removes their files.
func (k *Kubernetes) Stop() {
	for _, part := range k.parts {
		part.Stop()
	}
}
