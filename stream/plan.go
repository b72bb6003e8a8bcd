package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// plan turns a job's description into the stages and lanes of one run. It
// opens nothing and calls no callback.
func (r *run) plan(job Job) error {
	if len(job.sinks) == 0 {
		return errors.New("the job is empty; end a stream with ForEach or To")
	}
	planned := map[*node]*stage{}
	for _, sink := range job.sinks {
		r.addStage(sink, planned)
	}
	if err := r.nameStages(); err != nil {
		return err
	}
	for _, s := range r.stages {
		if s.mistake != nil {
			return s.wrap(s.mistake)
		}
	}
	if err := r.refuseDeadlocks(); err != nil {
		return err
	}
	r.planCatches()
	for _, s := range slices.Backward(r.stages) {
		s.sampleOutputs()
		s.build(s)
		s.refuseUnusedEncodings()
		if s.refusal != nil {
			return s.wrap(s.refusal)
		}
	}
	return nil
}

// addStage adds a node after all that it reads, so r.stages runs from sources to sinks.
func (r *run) addStage(n *node, planned map[*node]*stage) *stage {
	if s, ok := planned[n]; ok {
		return s
	}
	s := &stage{node: n, run: r}
	planned[n] = s
	for _, input := range n.inputs {
		if input == nil {
			continue // newNode has noted the mistake
		}
		e := &edge{from: r.addStage(input, planned), to: s}
		e.from.outputs = append(e.from.outputs, e)
		s.inputs = append(s.inputs, e)
	}
	s.id = int32(len(r.stages))
	r.stages = append(r.stages, s)
	s.ctx, s.cancel = context.WithCancel(r.ctx)
	s.intake, s.endIntake = s.ctx, func() {}

	if s.isSource() {
		s.intake, s.endIntake = context.WithCancel(s.ctx)
	}
	if s.isSource() || n.boundary != "" {
		s.lane = r.newLane(s)
	} else {
		s.lane = s.inputs[0].from.lane
	}
	s.lane.stages = append(s.lane.stages, s)
	for _, e := range s.inputs {
		e.meter.attach(s, e.from.lane)
	}
	return s
}

// nameStages numbers unnamed stages within their kind, so that adding a map
// does not rename the dedupe whose state a checkpoint holds.
func (r *run) nameStages() error {
	taken := map[string]bool{}
	for _, s := range r.stages {
		s.name = s.settings.name
		if s.name == "" {
			continue
		}
		if taken[s.name] {
			return fmt.Errorf("two stages are named %q; give each a name of its own", s.name)
		}
		taken[s.name] = true
	}
	seen := map[string]int{}
	for _, s := range r.stages {
		for s.name == "" {
			name := s.kind
			seen[s.kind]++
			if seen[s.kind] > 1 {
				name = fmt.Sprintf("%s-%d", s.kind, seen[s.kind])
			}
			if !taken[name] {
				s.name, taken[name] = name, true
			}
		}
	}
	return nil
}

// refuseDeadlocks refuses a zip, concat or catch whose sides depend on each other. It
// makes one side wait for another, and so ties the pace of their sources
// together; a second tie between the same sources could make each wait for the
// other.
func (r *run) refuseDeadlocks() error {
	tiedTo := map[*stage]*stage{}
	root := func(source *stage) *stage {
		for tiedTo[source] != nil {
			source = tiedTo[source]
		}
		return source
	}
	for _, s := range r.stages {
		if !s.lockstep {
			continue
		}
		sideOf := map[*stage]int{}
		for side, input := range s.inputs {
			for _, source := range input.from.sources() {
				if other, ok := sideOf[root(source)]; ok && other != side {
					return s.wrap(fmt.Errorf("two of its inputs depend on the source %q, which could deadlock; "+
						"give each input a source of its own, or compute both values in one Map", source.name))
				}
				sideOf[root(source)] = side
			}
		}
		for source := range sideOf {
			tiedTo[source] = s
		}
	}
	return nil
}

// sources returns the sources that feed s.
func (s *stage) sources() []*stage { return s.upstream((*stage).isSource) }

// upstream returns the stages that match, among s and all that feed it.
func (s *stage) upstream(matches func(*stage) bool) []*stage {
	var found []*stage
	seen := map[*stage]bool{}
	var visit func(*stage)
	visit = func(s *stage) {
		if seen[s] {
			return
		}
		seen[s] = true
		if matches(s) {
			found = append(found, s)
		}
		for _, e := range s.inputs {
			visit(e.from)
		}
	}
	visit(s)
	return found
}
