//! Any file can be read as a skill and as a recipe, and a recipe rendered.

#![no_main]

use std::collections::BTreeMap;

use kodelet_content::{
    recipes::{Recipes, RenderError, Substitutions},
    skills::Skill,
};
use kodelet_fuzz::{SCRATCH, save};

struct Echo;

impl Substitutions for Echo {
    fn run(&self, words: Vec<String>) -> Result<String, RenderError> {
        Ok(words.concat())
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert_eq!(Skill::at(&save("recipes/a.skill.md", bytes)).len(), 1);
    save("recipes/a.md", bytes);
    if let Some(recipe) = Recipes::load(SCRATCH.path(), SCRATCH.path()).find("a") {
        let _ = recipe.render(&BTreeMap::new(), Echo);
    }
});
