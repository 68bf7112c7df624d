package regen

import (
	"cmp"
	"fmt"

	"github.com/kgen/kgen/generator"
	"github.com/kgen/kgen/generator/merge"
	"github.com/kgen/kgen/internal/gitsource"
	"github.com/kgen/kgen/questions"
	"github.com/kgen/kgen/templates"
)

// teamCopies are a project's copy of its profiles before and after a run. Each is the zero
// Team where there is none, and before is also if the copy is damaged.
type teamCopies struct{ before, after generator.Team }

// findTeam finds the project's profiles, and returns its kgen.yaml as it should record them.
func (p *planner) findTeam(project generator.Project) (origin questions.AnswersFile, err error) {
	finder := p.finderFor(project.Profiles)
	if p.Team, err = finder.Find(p.Dir, project.Profiles); err != nil {
		return origin, err
	}
	p.noteTeam(project.Profiles)
	p.copies.before, _ = finder.Copied(p.Dir) // Find has refused a damaged one that is needed
	origin = project.AnswersFile
	switch pinned := p.Team.Commit != "" && !p.Team.StandIn; {
	case pinned && p.pinHolds(project.Profiles):
		p.Team, p.copies.after = p.copies.before, p.copies.before
	case pinned || origin.Profiles == "" || finder.Moves() && !p.opts.DryRun:
		if origin.Profiles = p.Team.RecordIn(p.Dir); p.Team.NeedsCopyIn(p.Dir) {
			p.copies.after = p.Team
		}
	case gitsource.IsURL(origin.Profiles):
		// A dry run tries a folder on a pinned project, whose pin is not in question.
		p.copies.after, err = finder.WithoutFlag().Find(p.Dir, origin.Profiles)
	case p.hadCopy(project):
		// Whether a folder is copied was settled when it was recorded, so that it is the
		// same in a checkout that has no .git.
		p.copies.after = p.Team
	}
	return origin, err
}

// finderFor returns the project's finder. After a merge, that reads the copy of the branch
// whose profiles kgen.yaml names. Where the branches pin one ref at two commits, the choice
// is the team's.
func (p *planner) finderFor(recorded string) *generator.Finder {
	finder := p.opts.Finder
	if !p.merging() {
		return finder
	}
	text, _ := p.read(generator.ProfilesPath) // Find reports what is wrong
	sides := merge.Sides(merge.Plain(text))
	if p.fromGit() {
		sides = [][]byte{p.branches[0].read(generator.ProfilesPath), p.branches[1].read(generator.ProfilesPath)}
	}
	fits := func(f *generator.Finder) (generator.Team, bool) {
		team, err := f.Copied(p.Dir)
		return team, err == nil && team.Dir == gitsource.Printable(recorded)
	}
	if _, settled := fits(finder); settled {
		return finder
	}
	var chosen generator.Team
	for _, side := range sides {
		other := p.opts.Finder.WithCopy(side)
		switch team, ok := fits(other); {
		case !ok:
		case chosen.Catalog == nil:
			chosen, finder = team, other
		case !chosen.SameFiles(team):
			return p.opts.Finder
		}
	}
	return finder
}

// pinHolds reports whether the project has the profiles that were found already. A ref that
// has moved without changing them is no reason to move, and a dry run may name the same
// commit by another URL or ref.
func (p *planner) pinHolds(recorded string) bool {
	pin := p.copies.before
	return pin.Commit != "" && pin.Dir == gitsource.Printable(recorded) && pin.SameFiles(p.Team) &&
		(pin.Dir == p.Team.Dir || p.opts.DryRun && pin.Commit == p.Team.Commit)
}

func (p *planner) hadCopy(project generator.Project) bool {
	_, listed := project.Lock.Files[generator.ProfilesPath]
	return listed || generator.HasProfilesCopy(p.Dir)
}

func (p *planner) noteTeam(recorded string) {
	switch {
	case p.Team.StandIn:
		p.note("The profiles are from %s (%s), since %s does not exist.", p.Team.Dir, generator.ProfilesVar, recorded)
	case p.Team.FromCopy:
		p.note("The profiles are from their copy in %s, since %s does not exist.", generator.ProfilesPath, recorded)
	case p.Team.Ignored != "":
		p.note("The profiles are from %s, not from %s (%s).", p.Team.Dir, p.Team.Ignored, generator.ProfilesVar)
	}
}

// recordTeam adds what becomes of the project's profiles to its changes, and any copy of them
// to its files. Recorded is what its kgen.yaml will name.
func (p *planner) recordTeam(project generator.Project, recorded string, files generator.Files) (generator.Files, error) {
	before, after := p.copies.before, p.copies.after
	if gitsource.IsURL(recorded) && before.Commit != after.Commit {
		p.Answers = append(p.Answers, Change{Key: "profiles-commit", From: before.Commit, To: after.Commit})
		if before.Dir == after.Dir {
			p.note("%s has moved since the project pinned it.", after.Dir)
		}
	}
	if text := p.departure(project, recorded); text != "" {
		p.Migrations = append(p.Migrations, text)
	}
	if after.Catalog != nil {
		return files.WithProfiles(after)
	}
	if _, listed := project.Lock.Files[generator.ProfilesPath]; listed {
		return files, nil // it is a leftover
	}
	text, err := p.read(generator.ProfilesPath)
	if text != nil {
		p.Steps = append(p.Steps, Step{Path: generator.ProfilesPath, Owner: templates.Kgen, Action: Delete, Before: text})
	}
	return files, err
}

// departure says which policy the project is leaving, if any. The copy and the lock are each
// a witness of what it had, so editing one of them hides nothing.
func (p *planner) departure(project generator.Project, now string) string {
	was := cmp.Or(p.copies.before.Dir, gitsource.Printable(project.Lock.Profiles))
	if was == "" && p.hadCopy(project) {
		was = generator.ProfilesPath
	}
	switch {
	case was == "" || was == now:
		return ""
	case now == "":
		return fmt.Sprintf("The project leaves the profiles in %s. Their policy will no longer hold for it, and their files go.", was)
	case p.continues(was, now):
		return ""
	}
	return fmt.Sprintf("The project leaves the profiles in %s for those in %s. Only the policy of the latter will hold for it.", was, now)
}

// continues reports whether the profiles that are now recorded are the former ones, at
// another ref or in another place.
func (p *planner) continues(was, now string) bool {
	if gitsource.IsURL(was) {
		from, _ := gitsource.Parse(was)
		to, err := gitsource.Parse(now)
		sameCommit := p.copies.before.Commit == p.Team.Commit && p.copies.before.SameFiles(p.Team)
		return err == nil && (from.SameFolder(to) || sameCommit)
	}
	if p.opts.Finder.Moves() {
		return true // a folder has no identity, so the flag is the team's word that it has moved
	}
	old, err := p.opts.Finder.Find(p.Dir, was)
	return err != nil && !generator.HasProfilesCopy(p.Dir) || old.SameFiles(p.Team)
}
