package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/engine/codec"
	"github.com/kgen/kgen/engine/codec/registry"
	"github.com/kgen/kgen/engine/env"
	"github.com/kgen/kgen/engine/service"
	"github.com/kgen/kgen/specs"
)

const (
	registryVariable = "SCHEMA_REGISTRY_URL"
	// registryTimeout limits the requests about one subject.
	registryTimeout = 7 * time.Second
)

// registrySettings reads the registry's variables as the service does. The URL may be missing.
func registrySettings(r *env.Reader) (cfg service.Config) {
	variables := registry.New().Variables()
	for _, v := range variables {
		v.Read(r, &cfg, v.Name)
	}
	for _, v := range variables {
		if v.Check != nil && cfg.SchemaRegistryURL != "" {
			r.Reject(v.Name, v.Check(cfg))
		}
	}
	return cfg
}

// subjects returns those of the project's topics, each once.
func (p *Patient) subjects() (all []subject) {
	names := slices.Concat(p.Inputs, p.Outputs)
	for i, declared := range p.Spec.Topics() {
		format, types, isInput := p.Spec.Format(declared), p.Spec.Types(declared), i < len(p.Inputs)
		add := func(t specs.Type, f codec.Format) {
			name := registry.Subjects(names[i], f)[0]
			at := slices.IndexFunc(all, func(s subject) bool { return s.name == name })
			if at < 0 {
				at, all = len(all), append(all, subject{name: name, topic: names[i], language: t.Language})
			}
			all[at].read = all[at].read || isInput && p.Spec.Consumes()
			all[at].written = all[at].written || !isInput || p.Spec.Produces()
		}
		if !format.Codec.UsesRegistry() {
			continue
		}
		for _, t := range types.Values {
			add(t, codec.Format{Subjects: format.Subjects, Value: codec.Encoding{Types: []codec.Type{{Name: t.Name}}}})
		}
		if t := types.Key; t != nil {
			add(*t, codec.Format{Subjects: format.Subjects, Key: codec.Encoding{Types: []codec.Type{{Name: t.Name}}}})
		}
	}
	return all
}

// auditRegistry changes nothing in the registry.
func (p *Patient) auditRegistry(ctx context.Context, cfg service.Config) []audit.Finding {
	variable := p.Spec.Var(registryVariable)
	shared, err := registry.NewClient(cfg)
	if err != nil { // registrySettings has refused any other fault
		return []audit.Finding{unaudited("the schema registry was not audited, as "+variable+" is not set", "set "+variable+" as it is for the service")}
	}
	var failures []audit.Finding
	for _, address := range shared.OptValue(sr.URLs).([]string) { // they have no credentials
		findings, err := p.auditSubjects(ctx, shared, address)
		if err == nil {
			for i := range failures {
				failures[i].Status, failures[i].Risk = audit.Warning, "The service has one URL fewer to fall back on."
			}
			return append(failures, findings...)
		}
		fix := "check that the registry is up, and that " + variable + " has its address and any path"
		if statusOf(err) == http.StatusUnauthorized {
			fix = fmt.Sprintf("set %s and %s, or %s, to credentials that it takes",
				p.Spec.Var("SCHEMA_REGISTRY_USERNAME"), p.Spec.Var("SCHEMA_REGISTRY_PASSWORD"), p.Spec.Var("SCHEMA_REGISTRY_TOKEN"))
		}
		failures = append(failures, unaudited("the schema registry at "+address+" "+describe(err), fix))
	}
	return failures
}

func unaudited(found, fix string) audit.Finding {
	return audit.Finding{Check: "registry", Status: audit.Unknown, Found: found, Fix: fix,
		Risk: "Without the registry, the service waits at each record whose schema it has not seen, and cannot begin to write."}
}

// auditSubjects asks just one of the client's URLs, so that each fix names one that answers.
func (p *Patient) auditSubjects(ctx context.Context, shared *sr.Client, address string) ([]audit.Finding, error) {
	cl, err := sr.NewClient(append(shared.Opts(), sr.URLs(address))...)
	if err != nil {
		return nil, err
	}
	apply := p.Spec.Name + " schemas apply"
	if p.Spec.IsPackage() {
		apply = "call " + p.Spec.Package() + ".ApplySchemas"
	}

	var findings []audit.Finding
	for _, s := range p.subjects() {
		if err := s.gather(ctx, cl); err != nil {
			return nil, err
		}
		findings = append(findings, s.judgeVersions(apply), s.judgeLevel(address))
	}
	return append(findings, audit.Finding{Check: "registry", Status: audit.OK, Found: "the schema registry at " + address + " answers"}), nil
}

// gather returns an error if the registry cannot be asked about any subject.
func (s *subject) gather(ctx context.Context, cl *sr.Client) error {
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	versions, err := cl.SubjectVersions(ctx, s.name)
	switch {
	case err == nil, isMissing(err):
	case statusOf(err) == http.StatusForbidden:
		s.versionsErr = err
	default:
		return err
	}
	s.versions = len(versions)

	level := cl.Compatibility(sr.WithParams(ctx, sr.DefaultToGlobal), s.name)[0]
	if isMissing(level.Err) { // not every registry falls back on its default by itself
		level = cl.Compatibility(ctx)[0]
	}
	s.level, s.levelErr = level.Level.String(), level.Err
	return nil
}

// isMissing tells the registry's own 404 from that of a proxy or a wrong path.
func isMissing(err error) bool {
	answer, ok := errors.AsType[*sr.ResponseError](err)
	return ok && answer.StatusCode == http.StatusNotFound && answer.ErrorCode/100 == http.StatusNotFound
}

// statusOf returns 0 for an error that is not an HTTP answer.
func statusOf(err error) int {
	if answer, ok := errors.AsType[*sr.ResponseError](err); ok {
		return answer.StatusCode
	}
	return 0
}

// describe leaves out what the server said, which could repeat the credentials.
func describe(err error) string {
	if status := statusOf(err); status != 0 {
		return strings.TrimSpace(fmt.Sprintf("answers HTTP %d %s", status, http.StatusText(status)))
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "does not answer within " + registryTimeout.String()
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return "cannot be reached: " + failure.Err.Error()
	}
	return "does not answer as a registry does"
}
