"""Print evolutions_simulated.csv: synthetic rows in the format of OpenIntro's 75 evolutions.

CP after evolving is CP times a factor per species, with noise. Nothing else affects it.
"""

import math
import random

SEED = 0
# Row count, range of CP, factor, its relative noise, HP / √CP, height (m), weight (kg).
SPECIES = {
    "Pidgey": (39, (10, 390), 1.9, 0.015, 2.8, 0.3, 1.8),
    "Weedle": (20, (10, 260), 1.1, 0.015, 3.6, 0.3, 3.2),
    "Caterpie": (10, (10, 240), 1.1, 0.015, 3.9, 0.3, 2.9),
    "Eevee": (6, (490, 620), 2.5, 0.08, 2.9, 0.3, 6.5),
}


def main() -> None:
    """Write the table to standard output as CSV."""
    # Python guarantees the same sequence from random() in every version, but not from gauss().
    uniform = random.Random(SEED).random

    def add_noise(value: float, relative_noise: float) -> float:
        # The sum of 12 uniform values minus 6 is approximately standard normal.
        return value * (1 + relative_noise * (math.fsum(uniform() for _ in range(12)) - 6))

    print("name,species,cp,hp,weight,height,cp_new")
    row_species = [species for species, (count, *_) in SPECIES.items() for _ in range(count)]
    for row_number, species in enumerate(row_species, start=1):
        _, (low, high), factor, noise, hp_factor, height, weight = SPECIES[species]
        cp = round(low + (high - low) * uniform())
        hp = add_noise(hp_factor * math.sqrt(cp), 0.06)
        size_fields = f"{add_noise(weight, 0.25):.2f},{add_noise(height, 0.12):.2f}"
        evolved_cp = add_noise(factor * cp, noise)
        print(f"sim{row_number},{species},{cp},{hp:.0f},{size_fields},{evolved_cp:.0f}")


if __name__ == "__main__":
    main()
