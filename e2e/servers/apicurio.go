package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// The variables that name what make servers has fetched for the tests of schemas.
const (
	ApicurioVar = "KGEN_APICURIO"
	PythonVar   = "KGEN_PYTHON"
)

// StartApicurio starts a schema registry, which keeps its schemas over a restart. Its URL
// is that of Confluent's API.
func StartApicurio(ctx context.Context) (*Store, error) {
	dir := os.Getenv(ApicurioVar)
	jars, _ := filepath.Glob(filepath.Join(dir, "apicurio-*-runner.jar"))
	if dir == "" || len(jars) == 0 {
		return nil, fmt.Errorf("no Apicurio in %q: use make e2e, or set %s to the folder that make servers fills", dir, ApicurioVar)
	}
	return startStore(ctx, "apicurio", func(s *Store) error {
		s.URL = "http://" + s.addr() + "/apis/ccompat/v6"
		s.command = func() *exec.Cmd {
			return exec.Command("java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
				"-Djava.io.tmpdir="+s.dir, "-Dquarkus.http.host="+s.host, "-Dquarkus.http.port="+s.port,
				// By default, H2 holds back its writes, and would lose the last ones to a kill.
				"-Dquarkus.datasource.jdbc.url=jdbc:h2:file:"+filepath.Join(s.dir, "registry")+";WRITE_DELAY=0",
				"-jar", jars[0])
		}
		s.ping = func(ctx context.Context) error { return answersOK(ctx, s.URL+"/subjects") }
		return nil
	})
}

// Python returns the path of an interpreter that has Confluent's client.
func Python() (string, error) {
	dir := os.Getenv(PythonVar)
	program, err := exec.LookPath(filepath.Join(dir, "bin", "python"))
	if dir == "" || err != nil {
		return "", fmt.Errorf("no Python in %q: use make e2e, or set %s to the virtual environment that make servers fills", dir, PythonVar)
	}
	return program, nil
}
