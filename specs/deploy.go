package specs

import "github.com/kgen/kgen/questions"

// Deploy is what a project has files to run on.
type Deploy string

// The values of --deploy.
const (
	DeployCompose    Deploy = "compose"
	DeployKubernetes Deploy = "kubernetes"
)

// KeyDeploy is the key of --deploy.
const KeyDeploy = "deploy"

var deployQuestion = question{
	Question: questions.Question{
		Key:     KeyDeploy,
		Usage:   "what the project has files to run on",
		Default: string(DeployCompose),
		Choices: []questions.Choice{
			{Value: string(DeployCompose), Summary: "a Dockerfile, and a Compose file for development"},
			{Value: string(DeployKubernetes), Summary: "those, a kustomization and a Grafana dashboard"},
		},
		Needs: Condition{KeyLayout: {string(LayoutService)}},
		Since: questions.OperatingVersion,
	},
	store: func(s *Spec, value string) { s.Deploy = Deploy(value) },
}

// OnKubernetes reports whether the project has a kustomization.
func (s Spec) OnKubernetes() bool { return s.Deploy == DeployKubernetes }

func checkDeploy(s *Spec) *Refusal {
	if !s.IsPackage() || s.Given[KeyDeploy] == "" {
		return nil
	}
	return Refuse(questions.Answers{KeyDeploy: ""}, "a package is deployed with the program that it is part of")
}
