package report

import (
	"fmt"
	"strings"

	"github.com/kgen/kgen/engine/audit"
	"github.com/kgen/kgen/internal/doctor"
	"github.com/kgen/kgen/internal/spelling"
)

// Diagnosis is the report of kgen doctor.
type Diagnosis struct {
	header
	Profile string `json:"profile"`
	doctor.Deployment
	audit.Report
}

// Diagnose returns the report of an audit.
func Diagnose(p doctor.Patient, found audit.Report) Diagnosis {
	return Diagnosis{header{jsonVersion}, p.Spec.Profile, p.Deployment, found}
}

// Text implements Report.
func (d Diagnosis) Text() string {
	subject := "Topic " + d.Topic
	if len(d.Inputs) > 1 {
		subject = "Topics " + spelling.List(d.Inputs, "and")
	}
	return fmt.Sprintf("%s at %s, against %s:\n\n%s", subject, strings.Join(d.Brokers, ","), d.Profile, d.Report.Text())
}
