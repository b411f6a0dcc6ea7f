# Turns each row of builtins.txt into a CHECK for each of its types, widths and alternatives, and puts those into
# kernels. The cases go into a comment, where checks.h reads them. builtins.sh describes the environment.

BEGIN {
	LANES_IN_A_KERNEL = ENVIRON["LANES_IN_A_KERNEL"] ? ENVIRON["LANES_IN_A_KERNEL"] + 0 : 200
	# pocl 3.1 crashes in a kernel with a hundred barriers.
	CHECKS_IN_A_GROUP_KERNEL = 5

	family["signed"] = "char,short,int,long"
	family["unsigned"] = "uchar,ushort,uint,ulong"
	family["integers"] = family["signed"] "," family["unsigned"]
	family["reals"] = "float,double,half"
	family["any"] = family["integers"] "," family["reals"]
	family["all"] = "1,2,3,4,8,16"
	family["each"] = ENVIRON["FEW_WIDTHS"] ? "1,4" : family["all"]
	family["vectors"] = "2,3,4,8,16"
	for (i = split(family["any"], types, ","); i; i--) {
		signed_of[types[i]] = types[i]
		sub(/^u/, "", signed_of[types[i]])
	}
	signed_of["half"] = "short"
	signed_of["float"] = "int"
	signed_of["double"] = "long"

	split(ENVIRON["WITHOUT"], without, " ")
	for (i = split(ENVIRON["NAMES"], names, " "); i; i--) {
		if (names[i] in signed_of) only_type = names[i]
		else { wanted[names[i]]; is_choosing = 1 }
	}
	known["nothing"]
}

/^#/ || !NF { next }
{ known[$1] }
is_choosing && !($1 in wanted) { next }

$2 == ":" {
	cases[rows] = cases[rows] "; " after(" : ")
	next
}

{
	name[++rows] = $1
	signature[rows] = $2
	widths[rows] = $3
	ulps[rows] = $4
	if (index($0, " : ")) cases[rows] = ";" after(" : ")
	sub(/ +: .*/, "")
	sub(/^[^ ]+ +[^ ]+ +[^ ]+ +[^ ]+ +/, "")
	kind[rows] = match($0, /^[a-z]+: /) ? toupper(substr($0, 1, RLENGTH - 2)) : "ITEM"
	sub(/^[a-z]+: /, "")
	code[rows] = $0
}

END {
	for (it in wanted) if (!(it in known)) {
		print "error: builtins.txt has no " it >"/dev/stderr"
		exit 1
	}
	for (row = 1; row <= rows; row++) expand_row(row)
	for (i = 1; i <= kernels; i++) printf "\n%s_KERNEL(k%d)\n%sEND_KERNEL\n", kernel_kind[i], i, body[i]
}

function after(mark) {
	return substr($0, index($0, mark) + length(mark))
}

function replace(text, old, new,    at) {
	while ((at = index(text, old))) text = substr(text, 1, at - 1) new substr(text, at + length(old))
	return text
}

# Splits a list, with the members of a family in place of its name.
function members(list, result,    words, count, i, flat) {
	count = split(list, words, ",")
	for (i = 1; i <= count; i++) flat = flat "," (words[i] in family ? family[words[i]] : words[i])
	return split(substr(flat, 2), result, ",")
}

function expand_row(row,    sides, from, to, lanes, froms, tos, width_count, f, t, w) {
	if (split(signature[row], sides, ">") == 1) sides[2] = "same"
	froms = members(sides[1], from)
	tos = members(sides[2], to)
	width_count = members(widths[row], lanes)
	for (f = 1; f <= froms; f++)
		for (t = 1; t <= tos; t++)
			for (w = 1; w <= width_count; w++)
				expand_types(row, from[f], to[t], lanes[w] == 1 ? "" : lanes[w])
}

function expand_types(row, type, result, width,    text, i) {
	if (result == "same") result = type
	if (result == "truth") result = width ? signed_of[type] : "int"
	if (result == "magnitude") result = "u" signed_of[type]
	if (only_type && type != only_type) return
	for (i in without) if ((name[row] ":" type ":" result) ~ without[i]) return
	text = replace(replace(replace(code[row], "$T", type), "$R", result), "$N", width)
	text = replace(replace(text, "$I", signed_of[type]), "$U", "u" signed_of[type])
	text = type ", " width ", " result ", " text ") // " ulps[row] " " substr(cases[row], 2)
	# The host makes a kernel's images for one type.
	expand_braces(kind[row], kind[row] == "IMAGE" ? type : "", width ? width : 1,
		replace(text, "= true", width ? "= -1" : "= 1"))
}

function expand_braces(kind, images, lanes, text,    head, tail, choices, count, i) {
	if (!match(text, /[{][^}]*[}]/)) return add_check(kind, images, lanes, text)
	head = substr(text, 1, RSTART - 1)
	tail = substr(text, RSTART + RLENGTH)
	count = split(substr(text, RSTART + 1, RLENGTH - 2), choices, ",")
	for (i = 1; i <= count; i++) expand_braces(kind, images, lanes, head choices[i] tail)
}

function add_check(kind, images, lanes, text,    it) {
	it = filling[kind, images]
	if (!it || lanes_in[it] >= LANES_IN_A_KERNEL || (kind == "GROUP" && size[it] == CHECKS_IN_A_GROUP_KERNEL)) {
		it = filling[kind, images] = ++kernels
		kernel_kind[it] = kind
	}
	lanes_in[it] += lanes
	body[it] = body[it] "    CHECK(" size[it]++ ", " text "\n"
}
