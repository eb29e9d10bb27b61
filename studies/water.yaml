# yaml-language-server: $schema=../schemas/study.schema.json
title: Water or Normal?
data:
  path: data/pokemon.csv
  where: {type1: [Water, Normal]}
  credit: Base stats from Pokémon Showdown (@pkmn/dex 0.10.11, MIT licence)
task: classification
target: type1
features: [total, hp, attack, defense, sp_attack, sp_defense, speed]
# The lecture's protocol: accuracy, and Pokédex numbers that divide the rows but are not a time.
split: {column: number, test_from: 400, ordered: false}
metric: accuracy
positive: Water
resamples: 1000
models:
  qda2: {kind: qda, features: [defense, sp_defense]}
  qda7: {kind: qda}
  lda7: {kind: lda}
  logistic7: {kind: logistic}
  naive_bayes7: {kind: gaussian_nb}
  least_squares7: {kind: least_squares}
