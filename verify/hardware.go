package verify

// What the subjects need of GPUs, NVIDIA's driver and the processor. Unlike the
// checks of one process, this waits until all are loaded: only then is it known
// which files nothing but an optional plugin brings.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bundle/bundle/internal/host/devices"
	"github.com/bundle/bundle/internal/inspect/hardware"
	"github.com/bundle/bundle/internal/inspect/target"
	"github.com/bundle/bundle/internal/object/cpucode"
	"github.com/bundle/bundle/internal/rules/code"
)

var severities = map[hardware.Gravity]Severity{hardware.Fails: Error, hardware.MayFail: Warning, hardware.Works: Note}

// checkHardware judges what runs in the deployments on one target. It also
// notes the floor of those files that are the subjects' own.
func (r *run) checkHardware(ctx context.Context, t *target.Target, deployments []*deployment) (problems []*problem, _ error) {
	var found []hardware.Problem
	var all, ours []*hardware.File
	uses := map[*hardware.File]*use{}
	for _, d := range deployments {
		skipped := d.chooseScans()
		files, err := d.readDemands(ctx)
		if err != nil {
			return nil, err
		}
		for i, u := range d.uses {
			uses[files[i]] = u
			if u.ours {
				ours = append(ours, files[i])
			}
		}
		if cpu, known := d.cpu(); known {
			found = append(found, cpu.Judge(files)...)
		}
		all, problems = append(all, files...), append(problems, skipped...)
	}
	if len(r.GPUs) > 0 {
		for _, name := range r.archives {
			all = append(all, &hardware.File{Name: name, GPUError: errors.New("that of a static archive is not read")})
		}
	}
	gpus, err := r.gpus(deployments)
	if err != nil {
		return nil, fmt.Errorf("target %s: %w", t.Name, err)
	}
	for _, f := range append(found, gpus.Judge(all)...) {
		p := &problem{code: Code(f.Code), cause: f.Cause, severity: severities[f.Gravity], message: f.Message, fix: f.Fix}
		if u := uses[f.File]; u != nil {
			p.in, p.object, p.file = u.in, u.object, f.File.Name
		}
		if f.Function != "" {
			p.symbols = []string{f.Function}
		}
		problems = append(problems, p)
	}
	if r.hardwareFloor == nil {
		r.hardwareFloor = hardware.Floor(ours)
	}
	return append(problems, r.checkNamedCPU(deployments)...), nil
}

// namedCPU returns the level of the options, or zero. They have been validated.
func (r *run) namedCPU() cpucode.Level {
	level, _ := cpucode.ParseLevel(r.CPU)
	return level
}

// baseline returns the lowest level of the deployment's architecture, or zero if it has none.
func (d *deployment) baseline() cpucode.Level {
	if d.Arch == nil {
		return 0
	}
	return cpucode.BaselineOf(d.Arch.Machine)
}

// cpu returns the processor to judge against. The bare target stands for any
// machine, unless real targets say which are meant.
func (d *deployment) cpu() (_ hardware.CPU, known bool) {
	switch named, baseline := d.namedCPU(), d.baseline(); {
	case baseline == 0:
		return hardware.CPU{}, false
	case named.Baseline() == baseline:
		return hardware.CPU{Level: named, Exact: true}, true
	case d.Target.IsBare():
		return hardware.CPU{Level: baseline}, len(d.Targets) == 0
	default:
		machine := d.View.Machine
		if !d.View.RealMachine {
			machine.ISALevel = max(machine.ISALevel, d.libcISALevel())
		}
		return hardware.CPU{Level: hardware.LevelOf(machine, baseline), Exact: d.View.RealMachine, Of: d.where()}, true
	}
}

func (r *run) checkNamedCPU(deployments []*deployment) []*problem {
	applies := func(d *deployment) bool { return d.baseline() == r.namedCPU().Baseline() }
	if r.CPU == "" || slices.ContainsFunc(deployments, applies) {
		return nil
	}
	return []*problem{{code: code.UnusedPattern, cause: r.CPU, severity: Warning,
		message: fmt.Sprintf("--cpu %s has no effect, as there is no Linux binary of that architecture", r.namedCPU())}}
}

// gpus returns what to judge against: each of the GPUs and the driver as the
// options name it, or else as the target has it.
func (r *run) gpus(deployments []*deployment) (gpus hardware.GPUs, err error) {
	machine := devices.GPUs{Architectures: r.GPUs, Driver: r.GPUDriver}
	for _, d := range deployments {
		machine.Driver = cmp.Or(machine.Driver, d.loadedDriver(), d.View.GPUs.Driver)
		if len(machine.Architectures) == 0 {
			machine.Architectures, gpus.Unknown, gpus.FoundOn = d.View.GPUs.Architectures, d.View.GPUs.Unknown, d.where()
		}
	}
	gpus.Devices, gpus.Driver, err = machine.Parse()
	return gpus, err
}
