import numpy as np
import pytest

from whatwins.stats.clustering import DyadicMeat, Links, pairs_to_follow, sampled_pairs


def contests(count, players, seed=0):
    random = np.random.default_rng(seed)
    first = random.integers(players, size=count)
    sides = np.c_[first, (first + random.integers(1, players, count)) % players]
    pair_effect = random.normal(size=(players, players))[sides.min(axis=1), sides.max(axis=1)]
    scores = random.normal(size=(count, 3)) + pair_effect[:, None]
    return random.integers(2**64, size=players, dtype=np.uint64), sides, scores


def meat(keys, sides, scores, parts, fitted, hub=None, pair_sampling=1):
    total = DyadicMeat(scores.shape[1], pair_sampling)
    runs = np.array_split(np.arange(len(sides)), parts)
    followed = pairs_to_follow(sampled_pairs(keys, sides[rows], pair_sampling) for rows in runs)
    for rows in runs:
        links = Links(keys, sides[rows], followed, hub)
        places = np.flatnonzero(fitted[rows])
        total.add(links.sums(2 * scores[rows][places], np.full(len(places), 0.5), places))
    return total.total()


@pytest.mark.slow
@pytest.mark.parametrize("parts", [1, 7, 500])
@pytest.mark.parametrize("hub", [None, 3])
def test_equals_the_sum_over_all_linked_contests(parts, hub):
    keys, sides, scores = contests(400, 12)
    fitted = np.arange(400) % 3 > 0
    players = [set(pair) - {hub} for pair in sides[fitted]]
    linked = np.array([[bool(one & other) for one in players] for other in players])
    found = meat(keys, sides, scores, parts, fitted, None if hub is None else int(keys[hub]))
    np.testing.assert_allclose(found, scores[fitted].T @ linked @ scores[fitted], rtol=1e-10)


def test_following_a_sample_of_pairs_between_parts_changes_little():
    keys, sides, scores = contests(200_000, 400)
    fitted = np.ones(len(sides), bool)
    exact = meat(keys, sides, scores, 10, fitted)
    np.testing.assert_allclose(meat(keys, sides, scores, 10, fitted, pair_sampling=4), exact, rtol=0.03)


def test_only_pairs_that_meet_in_several_parts_are_followed():
    keys = np.array([1, 10, 100], np.uint64)
    parts = [np.array([[0, 1], [1, 0], [0, 2]]), np.array([[2, 0], [1, 2]]), np.array([[0, 2]])]
    assert pairs_to_follow(sampled_pairs(keys, sides, 1) for sides in parts).tolist() == [101]


def test_sampling_pairs_changes_nothing_within_one_part():
    keys, sides, scores = contests(300, 30)
    fitted = np.arange(300) % 4 > 0
    exact = meat(keys, sides, scores, 1, fitted, int(keys[0]))
    np.testing.assert_allclose(meat(keys, sides, scores, 1, fitted, int(keys[0]), pair_sampling=50), exact)
