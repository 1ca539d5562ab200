package cpucode

// An x86-64 instruction is prefixes, an opcode, perhaps a ModRM byte with an
// address, and perhaps an immediate value. Only its length and its extension are
// worked out here. golang.org/x/arch decodes every operand too, which is too slow
// for a whole tree, and does not tell an instruction's extension.

// The opcode maps give each opcode's form, sixteen to a row:
//
//	.  nothing follows          m  ModRM
//	b  a 1-byte immediate       B  ModRM and a 1-byte immediate
//	w  a 2-byte immediate       d  a 4-byte immediate
//	z  a 2- or 4-byte one       Z  ModRM and a 2- or 4-byte one
//	q  a 2-, 4- or 8-byte one   a  an absolute address
//	t  m, but B for TEST        T  m, but Z for TEST
//	p  a prefix                 r  a REX prefix
//	e  an escape to another map v  a VEX or EVEX prefix
//	-  invalid, or of no use to a program
const (
	firstMap = "" +
		"mmmmbz--mmmmbz-e" +
		"mmmmbz--mmmmbz--" +
		"mmmmbzp-mmmmbzp-" +
		"mmmmbzp-mmmmbzp-" +
		"rrrrrrrrrrrrrrrr" +
		"................" +
		"--vmppppzZbB----" +
		"bbbbbbbbbbbbbbbb" +
		"BZ-Bmmmmmmmm-m-m" +
		"..........-....." +
		"aaaa....bz......" +
		"bbbbbbbbqqqqqqqq" +
		"BBw.vvBZ-.--.---" +
		"mmmm----mmmmmmmm" +
		"bbbb----dd-b----" +
		"p-pp..tT..--..mm"

	// secondMap follows 0F.
	secondMap = "" +
		"-m---.-----.-m--" +
		"mmmmmmmmmmmmmmmm" +
		"--------mmmmmmmm" +
		"-.-.----e-e-----" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm" +
		"BBBBmmm.----mmmm" +
		"dddddddddddddddd" +
		"mmmmmmmmmmmmmmmm" +
		"--.mBm-----mBmmm" +
		"mm-m--mmmmBmmmmm" +
		"mmBmBBBm........" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmm-"

	// vectorMap is the second map under a VEX or EVEX prefix.
	vectorMap = "" +
		"----------------" +
		"mmmmmmmm--------" +
		"--------mmmmmmmm" +
		"----------------" +
		"-mm-mmmm--mm----" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm" +
		"BBBBmmm.mmmmmmmm" +
		"----------------" +
		"mmmm----mm------" +
		"--------------m-" +
		"----------------" +
		"--B-BBB---------" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmm-"
)

// The numbers of the maps that 0F, 0F 38 and 0F 3A lead to.
const (
	map0F   = 1
	map0F38 = 2
	map0F3A = 3
)

const (
	prefixOperandSize = 0x66
	prefixAddressSize = 0x67
	prefixRepeatNot   = 0xf2
	prefixRepeat      = 0xf3
	rexWide           = 0x08
	mostPrefixes      = 14

	escape   = 0x0f
	escape38 = 0x38
	escape3A = 0x3a
	vex3     = 0xc4
	vex2     = 0xc5
	opCPUID  = 0xa2
)

// A window holds the bytes from the start of an instruction.
type window = [lookAhead]byte

// decoded is one instruction. Its length is 0 if the bytes are not plausible code.
type decoded struct {
	length    int
	extension Extension
	asks      bool
	oldSSE    bool
}

func sweepX86(t *tally, code []byte, size int, address uint64) (end int) {
	for end < size {
		b := (*window)(code[end:])
		if length := commonLength(b); length > 0 {
			end += length
			continue
		}
		in := decodeX86(b)
		switch {
		case in.length == 0:
			t.notCode(address + uint64(end))
		case in.extension != none:
			t.add(in.extension, address+uint64(end))
		case in.oldSSE:
			t.oldSSE++
		case in.asks:
			t.asks = true
		}
		end += max(in.length, 1)
	}
	return end
}

// A commonForm describes an opcode of the first map whose length no REX prefix changes.
type commonForm struct {
	length    uint8 // of the opcode and its immediate; 0 for any other opcode
	modRMMask uint8 // all ones if a ModRM byte follows
}

var commonForms = func() (forms [256]commonForm) {
	for op := 1; op < len(forms); op++ {
		switch firstMap[op] {
		case '.':
			forms[op] = commonForm{1, 0}
		case 'b':
			forms[op] = commonForm{2, 0}
		case 'd', 'z':
			forms[op] = commonForm{5, 0}
		case 'm':
			forms[op] = commonForm{1, 0xff}
		case 'B':
			forms[op] = commonForm{2, 0xff}
		case 'Z':
			forms[op] = commonForm{5, 0xff}
		}
	}
	return forms
}()

// commonLength is a short cut for three instructions in four, which avoids
// branches that the processor cannot predict. It returns 0 for the others.
func commonLength(b *window) int {
	rex := 0
	if b[0]&0xf0 == 0x40 {
		rex = 1
	}
	form := commonForms[b[rex]]
	if form.length == 0 {
		return 0
	}
	return rex + int(form.length+modRMLengths[b[rex+1]][b[rex+2]&7]&form.modRMMask)
}

// modRMLengths gives the length of a ModRM byte with its address, by that byte
// and by the base register in the next.
var modRMLengths = func() (lengths [256][8]uint8) {
	for modRM := range lengths {
		mode, register := modRM>>6, modRM&7
		for base := range lengths[modRM] {
			length := [4]uint8{1, 2, 5, 1}[mode]
			hasSIB := mode != 3 && register == 4
			if hasSIB {
				length++
			}
			if mode == 0 && (register == 5 || hasSIB && base == 5) {
				length += 4
			}
			lengths[modRM][base] = length
		}
	}
	return lengths
}()

// prefixes is what precedes an opcode.
type prefixes struct {
	narrowOperand, narrowAddress bool
	repeat, rex                  byte
}

func decodeX86(b *window) decoded {
	var p prefixes
	at := 0
	for ; at < mostPrefixes && firstMap[b[at]] == 'p'; at++ {
		switch b[at] {
		case prefixOperandSize:
			p.narrowOperand = true
		case prefixAddressSize:
			p.narrowAddress = true
		case prefixRepeat, prefixRepeatNot:
			p.repeat = b[at]
		}
	}
	if firstMap[b[at]] == 'r' {
		p.rex = b[at]
		at++
	}
	switch op := b[at]; {
	case op == 0 && b[at+1] == 0: // a valid ADD, but in practice data
		return decoded{}
	case op == escape:
		return decodeEscaped(b, at+1, p)
	case firstMap[op] == 'v' && !p.narrowOperand && p.repeat == 0 && p.rex == 0:
		return decodeVector(b, at)
	default:
		return decoded{length: endOf(b, at+1, firstMap[op], p)}
	}
}

// endOf returns where an instruction of some form ends, given where its opcode does.
func endOf(b *window, at int, form byte, p prefixes) int {
	modRM, operand := int(modRMLengths[b[at]][b[at+1]&7]), 4
	if p.narrowOperand && p.rex&rexWide == 0 {
		operand = 2
	}
	isTest := b[at]>>3&7 <= 1
	switch {
	case form == '.':
		return at
	case form == 'B', form == 't' && isTest:
		return at + modRM + 1
	case form == 'Z', form == 'T' && isTest:
		return at + modRM + operand
	case form == 'm', form == 't', form == 'T':
		return at + modRM
	case form == 'q' && p.rex&rexWide != 0, form == 'a' && !p.narrowAddress:
		return at + 8
	case form == 'z', form == 'q':
		return at + operand
	case form == 'd', form == 'a':
		return at + 4
	case form == 'b':
		return at + 1
	case form == 'w':
		return at + 2
	}
	return 0
}

func decodeEscaped(b *window, at int, p prefixes) decoded {
	switch op := b[at]; op {
	case escape38:
		return decoded{length: endOf(b, at+2, 'm', p), extension: extensionOf0F38(b[at+1], p)}
	case escape3A:
		return decoded{length: endOf(b, at+2, 'B', p), extension: extensionOf0F3A(b[at+1])}
	default:
		return decoded{length: endOf(b, at+1, secondMap[op], p), extension: extensionOf0F(op, p), asks: op == opCPUID, oldSSE: isCommonSSE(op)}
	}
}

func decodeVector(b *window, at int) (in decoded) {
	const vexWide, evexFixed = 0x04, 0x04
	var opcodeMap byte
	switch b[at] {
	case vex2:
		opcodeMap = map0F
		in.extension = extensionOfVEX(opcodeMap, b[at+2], b[at+1]&vexWide != 0)
		at += 2
	case vex3:
		opcodeMap = b[at+1] & 0x1f
		if opcodeMap > map0F3A {
			return decoded{}
		}
		in.extension = extensionOfVEX(opcodeMap, b[at+3], b[at+2]&vexWide != 0)
		at += 3
	default:
		if b[at+2]&evexFixed == 0 {
			return decoded{}
		}
		opcodeMap = b[at+1] & 0x0f
		in.extension = avx512
		at += 4
	}
	switch opcodeMap {
	case map0F:
		in.length = endOf(b, at+1, vectorMap[b[at]], prefixes{})
	case map0F38, 5, 6: // the last two have AVX-512's half-precision instructions
		in.length = endOf(b, at+1, 'm', prefixes{})
	case map0F3A:
		in.length = endOf(b, at+1, 'B', prefixes{})
	}
	return in
}
