package load

// Host is a process that may open a plugin, and the object in it that would.
type Host struct {
	Process *Process
	Caller  *Object
}

// Trial is the outcome of opening a plugin in one of several hosts.
type Trial struct {
	Host     int      // its index
	Process  *Process // after the dlopen
	Problems int
}

// ChooseHost opens files in each host, and returns the first trial with the
// fewest problems. It stops at a trial without any. If there is no host, the
// trial has no process.
func ChooseHost(hosts []Host, files []string, countProblems func(*Process) int) (Trial, error) {
	var best Trial
	for i, host := range hosts {
		opened, err := host.Process.Dlopen(host.Caller, files...)
		if err != nil {
			return Trial{}, err
		}
		problems := countProblems(opened)
		if i == 0 || problems < best.Problems {
			best = Trial{i, opened, problems}
		}
		if problems == 0 {
			break
		}
	}
	return best, nil
}
