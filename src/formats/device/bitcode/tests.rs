use super::*;
use crate::formats::ReadError;
use crate::formats::device::Detail;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/fixtures/bitcode/{name}.bc", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn only_module(bytes: &[u8]) -> Code {
    let [unit] = read_file(Region::from(bytes)).unwrap().try_into().ok().unwrap();
    let [parsed] = unit.modules.try_into().ok().unwrap();
    parsed.module
}

/// Writes what no available LLVM does: unknown codes, old layouts and damage.
struct Writer {
    bits: Vec<bool>,
    /// Where the length of each open block goes.
    open: Vec<usize>,
}

impl Writer {
    fn new() -> Self {
        let mut writer = Writer { bits: Vec::new(), open: Vec::new() };
        MAGIC.iter().for_each(|&byte| writer.fixed(byte.into(), 8));
        writer
    }

    fn fixed(&mut self, value: u64, width: u32) {
        self.bits.extend((0..width).map(|bit| value >> bit & 1 == 1));
    }

    fn variable(&mut self, value: u64, width: u32) {
        let rest = value >> (width - 1);
        self.fixed(value, width - 1);
        self.fixed((rest > 0).into(), 1);
        if rest > 0 {
            self.variable(rest, width);
        }
    }

    fn align(&mut self) {
        self.bits.resize(self.bits.len().next_multiple_of(32), false);
    }

    fn enter(mut self, id: u64) -> Self {
        self.fixed(1, 2);
        self.variable(id, 8);
        self.variable(2, 4);
        self.align();
        self.open.push(self.bits.len());
        self.fixed(0, 32);
        self
    }

    fn record(mut self, code: u64, operands: &[u64]) -> Self {
        self.fixed(3, 2);
        [code, operands.len() as u64]
            .iter()
            .chain(operands)
            .for_each(|&value| self.variable(value, 6));
        self
    }

    /// An abbreviation of that many literal operands.
    fn abbreviation(mut self, operands: u64) -> Self {
        self.fixed(2, 2);
        self.variable(operands, 5);
        (0..operands).for_each(|_| self.fixed(1, 9));
        self
    }

    fn end(mut self) -> Self {
        self.fixed(0, 2);
        self.align();
        let start = self.open.pop().unwrap();
        let words = (self.bits.len() - start) / 32 - 1;
        (0..32).for_each(|bit| self.bits[start + bit] = words >> bit & 1 == 1);
        self
    }

    fn finish(mut self) -> Vec<u8> {
        while !self.open.is_empty() {
            self = self.end();
        }
        self.bits
            .chunks(8)
            .map(|byte| byte.iter().rfold(0, |value, &bit| value << 1 | u8::from(bit)))
            .collect()
    }
}

fn characters(text: &str) -> Vec<u64> {
    text.bytes().map(u64::from).collect()
}

/// A module as LLVM 3.9 lays it out, with one function `f` that has these attributes.
fn with_attributes(encoded: &[u64]) -> Writer {
    let group = [&[1, 0xffff_ffff], encoded].concat();
    let module = Writer::new().enter(block::MODULE).record(record::MODULE_VERSION, &[1]);
    let module = module.record(record::MODULE_TRIPLE, &characters("amdgcn--"));
    let module =
        module.enter(block::ATTRIBUTE_GROUPS).record(record::ATTRIBUTE_GROUP, &group).end();
    let module = module.enter(block::ATTRIBUTE_LISTS).record(record::ATTRIBUTE_LIST, &[1]).end();
    let module =
        module.record(record::MODULE_FUNCTION, &[0, 0, 0, 0, 1]).enter(block::FUNCTION).end();
    module.enter(block::VALUE_NAMES).record(record::VALUE_NAME, &[0, b'f'.into()]).end()
}

fn refusal(bytes: &[u8]) -> ReadError {
    read_file(Region::from(bytes)).err().unwrap()
}

#[test]
fn the_same_kernel_reads_alike_from_llvm_6_to_22() {
    for (name, producer, triple) in [
        ("amdgcn-6-ssp", "LLVM6.", "amdgcn-mesa-mesa3d"),
        ("amdgcn-14-ssp", "LLVM14.", "amdgcn-mesa-mesa3d"),
        ("spir64-22-ssp", "LLVM22.", "spir64"),
    ] {
        let module = only_module(&fixture(name));
        assert!(module.producer().unwrap().starts_with(producer), "{name}");
        assert!(module.triple.unwrap().starts_with(triple), "{name}");
        assert_eq!(
            module.attributes["sspstrong"].examples,
            ["median_of_window", "halve"],
            "{name}"
        );
    }
}

#[test]
fn metadata_gives_flags_command_lines_and_build_directories() {
    assert_eq!(only_module(&fixture("every-trace")).flags["cf-protection-branch"], "1");
    assert_eq!(
        only_module(&fixture("amdgcn-14-debug")).build_directories,
        ["/build/libclc".to_owned()].into()
    );
    for name in ["amdgcn-19-recorded", "amdgcn-19-debug-flags"] {
        let module = only_module(&fixture(name));
        assert!(
            module.command_lines.first().unwrap().contains("-fstack-protector-strong"),
            "{name}"
        );
        assert_eq!(module.values_of("target-cpu").collect::<Vec<_>>(), ["gfx600"]);
    }
}

#[test]
fn what_a_later_llvm_adds_is_passed_over() {
    let unknown_kinds_then_sspstrong = [0, 500, 1, 501, 7, 0, 28];
    let future = with_attributes(&unknown_kinds_then_sspstrong)
        .record(99, &[1, 2, 3])
        .enter(77)
        .record(5, &[u64::MAX; 23]);
    let module = only_module(&future.finish());
    assert_eq!(Vec::from_iter(module.attributes.keys()), ["kind-500", "kind-501", "sspstrong"]);
    assert_eq!(module.attributes["sspstrong"].examples, ["f"]);
    assert_eq!(module.detail, Detail::None);
}

#[test]
fn an_unknown_attribute_encoding_is_recorded() {
    let module = only_module(&with_attributes(&[42, 0, 28]).finish());
    assert_eq!(module.detail, Detail::UnknownAttributes);
}

#[test]
fn a_wrapper_and_a_second_module_are_read() {
    let module = fixture("amdgcn-14");
    let header = [0x0b17_c0de, 0, 20, module.len() as u32, 0].map(u32::to_le_bytes).concat();
    assert_eq!(only_module(&[header, module.clone()].concat()), only_module(&module));
    assert_eq!(read_file(Region::from(module.repeat(2).as_slice())).unwrap().len(), 2);
}

#[test]
fn a_file_cut_at_a_block_boundary_is_not_whole() {
    let before_names =
        Writer::new().enter(block::MODULE).record(record::MODULE_VERSION, &[2]).finish();
    assert!(refusal(&before_names).to_string().starts_with("cut short before the string table"));
    let before_module = Writer::new().enter(block::IDENTIFICATION).finish();
    assert!(refusal(&before_module).to_string().starts_with("cut short before the module"));
}

#[test]
fn blocks_nest_up_to_the_limit() {
    let nested =
        |depth| (1..depth).fold(with_attributes(&[]), |writer, _| writer.enter(77)).finish();
    assert_eq!(only_module(&nested(64)).functions, 1);
    assert!(matches!(refusal(&nested(65)), ReadError::Limit(limits::BLOCK_NESTING)));
}

#[test]
fn a_record_past_the_limit_is_refused_only_if_it_is_read() {
    let long = vec![1; limits::RECORD_OPERANDS.value() as usize + 1];
    assert_eq!(
        only_module(&with_attributes(&[]).enter(block::CONSTANTS).record(22, &long).finish())
            .functions,
        1
    );
    let triple = with_attributes(&[]).record(record::MODULE_TRIPLE, &long).finish();
    assert!(matches!(refusal(&triple), ReadError::Limit(limits::RECORD_OPERANDS)));
}

#[test]
fn abbreviations_are_defined_up_to_the_limit() {
    let defining =
        |count| (0..count).fold(with_attributes(&[]), |writer, _| writer.abbreviation(16)).finish();
    assert_eq!(only_module(&defining(1024)).functions, 1);
    assert!(matches!(refusal(&defining(1025)), ReadError::Limit(limits::ABBREVIATIONS)));
}

#[test]
fn attribute_lists_that_add_up_past_the_limit_are_refused() {
    let quarter = vec![1; limits::MODULE_ITEMS.value() as usize / 4];
    let lists = with_attributes(&[]).enter(block::ATTRIBUTE_LISTS);
    let module = (0..4).fold(lists, |writer, _| writer.record(record::ATTRIBUTE_LIST, &quarter));
    assert!(matches!(refusal(&module.finish()), ReadError::Limit(limits::MODULE_ITEMS)));
}

#[test]
fn a_crowd_of_modules_is_refused() {
    let module = Writer::new().enter(block::MODULE).record(record::MODULE_VERSION, &[1]).finish();
    let crowd = module.repeat(limits::MODULES.value() as usize + 1);
    assert!(matches!(refusal(&crowd), ReadError::Limit(limits::MODULES)));
}
