package vfs

// Linux keeps a file's capabilities in an extended attribute: a word with the
// revision and the effective flag, then the permitted and the inheritable set
// for capabilities 0 to 31, and both again for 32 to 63. People, rpm and the
// record write them as setcap takes them: "cap_chown,cap_net_raw=ep".

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// CapabilityAttribute names the extended attribute.
const CapabilityAttribute = "security.capability"

const (
	capabilityRevision  = 0x02000000
	capabilityEffective = 1
)

// capabilityNames is in the order of linux/capability.h.
var capabilityNames = strings.Fields(`chown dac_override dac_read_search fowner fsetid kill setgid setuid setpcap
	linux_immutable net_bind_service net_broadcast net_admin net_raw ipc_lock ipc_owner sys_module sys_rawio
	sys_chroot sys_ptrace sys_pacct sys_admin sys_boot sys_nice sys_resource sys_time sys_tty_config mknod lease
	audit_write audit_control setfcap mac_override mac_admin syslog wake_alarm block_suspend audit_read perfmon
	bpf checkpoint_restore`)

type capabilitySets struct {
	Flags uint32
	Words [2]struct{ Permitted, Inheritable uint32 }
}

func capabilityNamesByNumber() []string {
	names := make([]string, 64)
	for number := range names {
		names[number] = strconv.Itoa(number)
		if number < len(capabilityNames) {
			names[number] = "cap_" + capabilityNames[number]
		}
	}
	return names
}

// DecodeCapabilities turns the attribute into text, which is "" if it is empty.
func DecodeCapabilities(attribute []byte) string {
	if len(attribute) == 0 {
		return ""
	}
	var sets capabilitySets
	padded := slices.Concat(attribute, make([]byte, binary.Size(sets))) // revision 1 has one word
	_, _ = binary.Decode(padded, binary.LittleEndian, &sets)
	byFlags := map[string][]string{}
	for number, name := range capabilityNamesByNumber() {
		word, bit, flags := sets.Words[number/32], uint32(1)<<(number%32), ""
		if word.Inheritable&bit != 0 {
			flags += "i"
		}
		if word.Permitted&bit != 0 {
			flags += "p"
		}
		byFlags[flags] = append(byFlags[flags], name)
	}
	operator := "="
	if sets.Flags&capabilityEffective != 0 {
		operator = "=e"
	}
	var clauses []string
	for _, flags := range []string{"ip", "p", "i"} {
		if byFlags[flags] != nil {
			clauses = append(clauses, strings.Join(byFlags[flags], ",")+operator+flags)
		}
	}
	if clauses == nil {
		return "="
	}
	return strings.Join(clauses, " ")
}

// EncodeCapabilities is the inverse of DecodeCapabilities.
func EncodeCapabilities(text string) ([]byte, error) {
	sets, known := capabilitySets{Flags: capabilityRevision}, capabilityNamesByNumber()
	for clause := range strings.FieldsSeq(strings.TrimPrefix(text, "=")) {
		names, flags, _ := strings.Cut(clause, "=")
		for name := range strings.SplitSeq(names, ",") {
			number := slices.Index(known, name)
			if number < 0 || flags == "" || strings.Trim(flags, "eip") != "" {
				return nil, fmt.Errorf("%q is not a list of capabilities such as cap_net_raw=ep", text)
			}
			word, bit := &sets.Words[number/32], uint32(1)<<(number%32)
			for _, flag := range flags {
				switch flag {
				case 'e':
					sets.Flags |= capabilityEffective
				case 'i':
					word.Inheritable |= bit
				case 'p':
					word.Permitted |= bit
				}
			}
		}
	}
	return binary.Append(nil, binary.LittleEndian, sets)
}
