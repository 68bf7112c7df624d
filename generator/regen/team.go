package regen

import (
	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/questions"
)

// findTeam finds the project's profiles, and returns its kgen.yaml as it should record them.
func (p *planner) findTeam(project generator.Project) (origin questions.AnswersFile, err error) {
	if p.Team, err = p.opts.Finder.Find(p.Dir, project.Profiles); err != nil {
		return origin, err
	}
	origin = project.AnswersFile
	if origin.Profiles == "" || p.opts.Finder.Moves() && !p.opts.DryRun {
		origin.Profiles = p.Team.RecordIn(p.Dir)
	}
	if p.Team.StandIn {
		p.note("The profiles are from %s (%s), since %s does not exist.", p.Team.Dir, generator.ProfilesVar, project.Profiles)
	}
	if p.Team.Ignored != "" {
		p.note("The profiles are from %s, not from %s (%s).", p.Team.Dir, p.Team.Ignored, generator.ProfilesVar)
	}
	return origin, nil
}
