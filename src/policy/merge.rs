//! Checks a policy file against the policy so far, and adds it.

use std::collections::BTreeSet;

use toml::Spanned;

use super::declared::{Cause, DeclaredRule, Selector};
use super::one_or_many::OneOrMany;
use super::raw::{self, PolicyText};
use super::{Policy, RuntimeFile, Symptom};
use crate::error::Error;
use crate::formats::packaging::architecture;
use crate::phrases::listed;
use crate::severity::Severity;

const OFF: &str = "off";

impl Policy {
    pub(super) fn merge(&mut self, file: raw::File, source: PolicyText) -> Result<(), Error> {
        self.text.push_str(source.text);
        let catalogue = &mut self.catalogue;
        catalogue.components.extend(file.component);
        catalogue.flags.extend(file.flag);
        catalogue.llvm_libraries.extend(file.llvm_library);
        for entry in file.runtime_file {
            let RuntimeFile { paths, links, opens, .. } = entry.get_ref();
            if paths.is_empty() && (links.is_empty() || opens.is_empty()) {
                return Err(source.error(entry.span(), "expected `paths`, or `links` with `opens`"));
            }
            catalogue.runtime_files.push(entry.into_inner());
        }
        catalogue.dlopens.extend(file.dlopen);
        catalogue.gpu_data.extend(file.gpu_data);
        catalogue.targets.hip_releases.extend(file.hip_release);
        for hold in file.transition_hold {
            catalogue.transition_holds.insert(hold.name.clone(), hold);
        }
        let targets = &mut catalogue.targets;
        targets.architectures.extend(file.architecture);
        targets
            .processors
            .extend(file.gpu_processors.into_iter().map(|(name, number)| (number, name)));
        targets.families.extend(file.gpu_families);
        for (gpu, names) in file.gpu_cards {
            targets.cards.extend(names.into_iter().map(|name| (name, gpu.clone())));
        }
        targets.hip_for_code_object.extend(file.hip_for_code_object);
        targets.device_library_abi.extend(file.device_library_abi);
        catalogue.kernel_variants.extend(file.kernel_variants);
        for (list, patterns) in file.patterns {
            catalogue.patterns.entry(list).or_default().0.extend(patterns.0);
        }
        for (list, patterns) in file.pins {
            catalogue.pins.entry(list).or_default().0.extend(patterns.0);
        }
        for rule in file.rule {
            self.add_rule(rule, source)?;
        }
        for compiler in file.compiler {
            self.compilers.retain(|earlier| earlier.id != compiler.id);
            self.compilers.push(compiler);
        }
        for kernels in file.kernels {
            self.kernels.retain(|earlier| earlier.package != kernels.package);
            self.kernels.push(kernels);
        }
        for probe in file.probe {
            let (span, probe) = (probe.span(), probe.into_inner());
            self.check_selectors(&probe.select, source)?;
            let unknown_rule = probe.confirms.iter().find_map(|id| self.rule_id(id).err());
            if let Some(message) = unknown_rule.or_else(|| probe.mistake(&self.compilers)) {
                return Err(source.error(span, message));
            }
            self.probes.retain(|earlier| earlier.id != probe.id);
            self.probes.push(probe);
        }
        for raw::Cause { id, summary, fix, references, symptom } in file.cause {
            let symptoms =
                symptom.into_iter().map(|it| checked(it, source)).collect::<Result<_, _>>()?;
            self.causes.retain(|earlier| earlier.id != id);
            self.causes.push(Cause { id, summary, fix, references: references.0, symptoms });
        }
        self.complaints.extend(file.complaint.into_iter().map(Spanned::into_inner));
        for symptom in file.symptom {
            self.add_symptom(symptom, source)?;
        }
        for (rule, level) in file.severity {
            let id = self.known_rule(&rule, source)?;
            let is_off = level.get_ref().eq_ignore_ascii_case(OFF);
            let severity = if is_off { None } else { Some(severity(&level, ", or off", source)?) };
            self.severities.insert(id, severity);
        }
        Ok(())
    }

    fn known_rule(&self, id: &Spanned<String>, source: PolicyText) -> Result<String, Error> {
        self.rule_id(id.get_ref()).map_err(|message| source.error(id.span(), message))
    }

    fn add_rule(&mut self, rule: raw::Rule, source: PolicyText) -> Result<(), Error> {
        let id = rule.id.get_ref();
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
        };
        if !id.split('-').all(is_word) {
            return Err(source
                .error(rule.id.span(), "expected a rule id of lower-case words joined by `-`"));
        }
        // A site's rule may take an id that a later release gives to a rule of its own.
        if !self.ids_in_file.insert((source.name.to_owned(), id.clone())) {
            return Err(source.error(rule.id.span(), format!("rule `{id}` is declared twice")));
        }
        self.rule_ids.insert(id.clone());
        self.rules.retain(|earlier| earlier.id != *id);
        for mut symptom in rule.symptom {
            symptom.get_mut().rule.get_or_insert(rule.id.clone());
            self.add_symptom(symptom, source)?;
        }
        let unless = rule.unless.map(|unless| self.selectors(unless, source)).transpose()?;
        self.former_messages.extend(rule.former_messages.into_iter().map(|it| (id.clone(), it)));
        self.rules.push(DeclaredRule {
            id: id.clone(),
            severity: severity(&rule.severity, "", source)?,
            summary: rule.summary,
            message: rule.message,
            harm: rule.harm,
            seen: rule.seen,
            fixed_in: rule.fixed_in,
            fix: rule.fix,
            confirm: rule.confirm,
            references: rule.references.join("\n"),
            select: self.selectors(rule.select, source)?,
            unless: unless.unwrap_or_default(),
        });
        Ok(())
    }

    fn selectors(
        &self,
        selectors: Spanned<OneOrMany<Selector>>,
        source: PolicyText,
    ) -> Result<Vec<Selector>, Error> {
        self.check_selectors(&selectors, source).map(|()| selectors.into_inner().0)
    }

    /// A name that nothing has would keep a rule quiet for ever, so it is a mistake.
    fn check_selectors(
        &self,
        selectors: &Spanned<OneOrMany<Selector>>,
        source: PolicyText,
    ) -> Result<(), Error> {
        let components: BTreeSet<&String> =
            self.catalogue.components.iter().map(|component| &component.name).collect();
        let mistake = |selector: &Selector| {
            if selector.is_empty() || selector.marker.iter().any(String::is_empty) {
                return Some("expected a condition that is not empty".to_owned());
            }
            if let Some(name) = selector.component.iter().find(|name| !components.contains(name)) {
                return Some(format!(
                    "unknown component `{name}`, expected one of {}",
                    listed(&components)
                ));
            }
            let name =
                selector.architecture.iter().find(|name| !architecture::is_plausible(name))?;
            Some(format!("unknown architecture `{name}`, expected one such as amd64 or any-arm"))
        };
        let nested =
            |it| std::iter::successors(Some(it), |outer: &&Selector| outer.pulls_in.as_deref());
        match selectors.get_ref().iter().flat_map(nested).find_map(mistake) {
            Some(message) => Err(source.error(selectors.span(), message)),
            None => Ok(()),
        }
    }

    fn add_symptom(&mut self, symptom: Spanned<Symptom>, source: PolicyText) -> Result<(), Error> {
        let span = symptom.span();
        let mut symptom = checked(symptom, source)?;
        let rule =
            symptom.rule.as_mut().ok_or_else(|| source.error(span, "missing field `rule`"))?;
        *rule.get_mut() = self.known_rule(rule, source)?;
        self.symptoms.push(symptom);
        Ok(())
    }
}

fn checked(symptom: Spanned<Symptom>, source: PolicyText) -> Result<Symptom, Error> {
    match symptom.get_ref().is_empty() {
        true => {
            Err(source.error(symptom.span(), "expected phrases in `all` or `any`, or a `line`"))
        }
        false => Ok(symptom.into_inner()),
    }
}

fn severity(name: &Spanned<String>, others: &str, source: PolicyText) -> Result<Severity, Error> {
    Severity::named(name.get_ref()).ok_or_else(|| {
        let expected = listed(Severity::FALLING);
        source.error(
            name.span(),
            format!("unknown severity `{}`, expected {expected}{others}", name.get_ref()),
        )
    })
}
