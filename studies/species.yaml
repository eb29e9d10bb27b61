# yaml-language-server: $schema=../schemas/study.schema.json
title: CP after evolving, by species
data:
  path: data/evolutions75.csv  # not bundled: `fitstudy fetch` gets it
  url: https://raw.githubusercontent.com/ChihChengLiang/pokemongor/117e8c32a4dbfd6dc4f03cb9c984515fed517e24/data-raw/evolutions75.csv
  sha256: 2a0133a7e430c20fd17e26b38e89516728409b8bdd63e9c3a8051a49515d94ad
  credit: 75 Pokémon GO evolutions collected by OpenIntro (2016)
  # The lecture holds out every fifth row, and tests on ten of those 15. These are the other five.
  exclude: {name: [Pidgey5, Pidgey25, Weedle6, Weedle11, Caterpie6]}
task: regression
target: cp_new
features: [cp, hp, height, weight]
split:
  column: name
  test: [Pidgey10, Pidgey15, Pidgey20, Pidgey30, Pidgey35, Weedle1, Weedle16, Caterpie1, Eevee1, Eevee10]
models:
  line: {kind: linear, features: [cp]}
  per_species: {kind: linear, features: [cp], by: species}
  # Per species an intercept, CP and CP²; shared by all, the other features and their squares.
  full:
    kind: linear
    degree: 2
    interactions: false
    by: species
    by_features: [cp]
    standardize: false
  ridge:
    kind: linear
    degree: 2
    interactions: false
    by: species
    by_features: [cp]
    standardize: false
    # The lecture's λ = 0, 1, 10, ..., 100000 enters squared.
    l2: [0, 1, 1e2, 1e4, 1e6, 1e8, 1e10]
