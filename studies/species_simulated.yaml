# yaml-language-server: $schema=../schemas/study.schema.json
title: CP after evolving, by species (simulated data)
data:
  path: data/evolutions_simulated.csv
  credit: Simulated by data/simulate_evolutions.py; these are not observations
  # The same rows as in species.yaml: every fifth is held out, and ten of those 15 are tested.
  exclude: {name: [sim5, sim25, sim45, sim50, sim65]}
task: regression
target: cp_new
features: [cp, hp, height, weight]
split:
  column: name
  test: [sim10, sim15, sim20, sim30, sim35, sim40, sim55, sim60, sim70, sim75]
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
    # The lecture's λ = 0, 1, 10, ..., 100000 enters squared. Two more show the underfitting.
    l2: [0, 1, 1e2, 1e4, 1e6, 1e8, 1e10, 1e12, 1e14]
