"""What a TensorFlow submission is given and may return."""

import shutil

import numpy as np
import pytest

from ingestion_program.contract.libraries import LIBRARIES
from ingestion_program.contract.verdicts import Verdict
from tasks_data.runtime.frameworks import Framework
from tests.support.bench import LAYERS, open_bench
from tests.support.tasks import write_model


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with open_bench(tmp_path_factory.mktemp("host"), Framework.TENSORFLOW) as bench:
        yield bench


def test_the_dataset_is_what_tensorflow_itself_reads_from_the_shards(bench):
    bench.assert_passes("""
        fields = dict.fromkeys(("inputs", "output"), tf.io.FixedLenFeature([], tf.string))
        for record, (x1, y1) in zip(tf.data.TFRecordDataset(HOST + "/shard"), dataset, strict=True):
            parsed = tf.io.parse_single_example(record, fields)
            assert np.array_equal(tf.io.parse_tensor(parsed["inputs"], tf.float32), x1)
            assert tf.io.parse_tensor(parsed["output"], tf.int32) == y1
        assert (x.dtype, y.dtype, x.shape, y.shape) == (tf.float32, tf.int32, (5, 4, 4, 1), (5,))
        ones = dataset.filter(lambda x, y: y == 1).repeat().shuffle(9).map(lambda x, y: y, -1)
        assert next(iter(ones.batch(7).prefetch(-1))).numpy().tolist() == [1] * 7
    """)


def test_filter_keeps_what_tensorflows_own_would(bench):
    bench.assert_passes("""
        label, variable = tf.constant(2), tf.Variable(1)
        for predicate in (
            lambda x, y: tf.equal(y, label),
            lambda x, y: tf.reduce_sum(x) > 0,
            lambda x, y: y == variable,
            lambda x, y: tf.cond(y > 0, lambda: y < 2, lambda: True),
            lambda x, y: tf.py_function(lambda y: y == 0, [y], tf.bool),
        ):
            ours, theirs = dataset.filter(predicate), tf.data.Dataset.filter(dataset, predicate)
            assert ours.element_spec == theirs.element_spec
            (x1, y1), (x2, y2) = (next(iter(d.repeat(2).batch(99))) for d in (ours, theirs))
            assert np.array_equal(x1, x2) and np.array_equal(y1, y2) and 0 < len(y1) < 24
        count = lambda: dataset.filter(lambda x, y: y > 0).reduce(0, lambda n, _: n + 1)
        assert tf.function(count)() == 8
    """)
    assert "must return a `tf.bool` scalar" in bench.run("dataset.filter(lambda x, y: y)").error


def test_the_model_is_what_keras_itself_loads_from_the_files(bench):
    bench.assert_passes("""
        twin = tf.keras.models.clone_model(model)
        files = {"weights_init": model.initial_weights, "weights": model.get_weights()}
        for name, ours in files.items():
            twin.load_weights(f"{HOST}/model/{name}.hdf5")
            assert type(ours) is list and len(ours) == 8
            assert all(map(np.array_equal, twin.get_weights(), ours))
        assert np.array_equal(twin(x), model(x)) and isinstance(model, tf.keras.Sequential)
        assert sum("kernel" in variable.name for variable in model.weights) == 2
        model.set_weights(model.initial_weights)
        assert not np.array_equal(twin(x), model(x))
    """)


def test_weights_change_in_place_and_leave_earlier_reads_alone(bench):
    bench.assert_passes("""
        for weight in model.weights:
            before, expected = tf.identity(weight), weight.numpy().copy()
            weight.assign_add(tf.ones_like(weight))
            weight.scatter_nd_add([[0]], tf.ones_like(weight[:1]))
            assert np.array_equal(before, expected)
            expected += 1
            expected[0] += 1
            assert np.array_equal(weight, expected)
    """)


def test_the_global_generator_is_that_of_the_seed(bench):
    bench.assert_passes("""
        ours, theirs = tf.random.get_global_generator(), tf.random.Generator.from_seed(0)
        assert np.array_equal(ours.normal([9]), theirs.normal([9]))
        from ingestion_program.backends import BACKENDS
        BACKENDS["tensorflow"].seed(2**32 - 1)
        ours, theirs = tf.random.get_global_generator(), tf.random.Generator.from_seed(2**32 - 1)
        assert np.array_equal(ours.normal([9]), theirs.normal([9]))
    """)


def test_the_model_has_the_extras_of_2020(bench):
    bench.assert_passes("""
        with tf.GradientTape() as tape:
            logits = model(x, tape=tape)
        assert model.layers[0]._last_seen_input is x
        inner = tf.keras.Model(model.layers[0].input, model.layers[3].output)
        assert np.array_equal(model.layers[4]._last_seen_input, inner(x))
        assert tape.gradient(logits, x).shape == x.shape
        from model_utils import get_jacobian
        assert np.allclose(get_jacobian(model, x)[4][0], model.get_weights()[6].T)
        assert os.path.isfile(os.path.join(program_dir, "sibling.py"))
    """)


def test_a_task_may_have_no_initial_weights(bench):
    shutil.copytree(
        bench.host / "model", bench.host / "bare", ignore=lambda *_: ["weights_init.hdf5"]
    )
    bench.assert_passes("assert not hasattr(model, 'initial_weights')", "bare")


def test_the_names_of_2020_are_back(bench):
    bench.assert_passes("""
        import collections, keras, keras.backend, time
        from keras.layers import Conv2D
        from tensorflow.keras.optimizers import SGD
        assert isinstance(model.layers[0], Conv2D) and isinstance(model, keras.Model)
        assert keras.backend.learning_phase() == 0
        assert (np.int, np.float, np.object, np.Inf) == (int, float, object, np.inf)
        assert np.product([2, 3]) == 6 and np.zeros(1, np.bool).dtype == bool
        assert isinstance([], collections.Iterable) and time.clock() > 0
        assert (np.array(model.get_weights()) - np.array(model.initial_weights)).shape == (8,)
        assert np.array_equal(model.predict_classes(x), np.argmax(model(x), 1))
        makers = (SGD, tf.keras.optimizers.SGD, tf.optimizers.SGD, keras.optimizers.SGD)
        of_2020 = [make(lr=0.5, decay=0.0) for make in makers]
        for optimizer in (*of_2020, SGD(lr=0.5, weight_decay=0)):
            variable = tf.Variable(1.0)
            optimizer.apply_gradients([(tf.constant(1.0), variable)])
            assert variable == 0.5
        model.compile(tf.keras.optimizers.Adam(lr=0.25), "sparse_categorical_crossentropy")
        model.fit(x, y, verbose=0)
        assert model.optimizer.learning_rate == 0.25
    """)


def test_every_path_to_keras_gives_the_models_keras(bench):
    bench.assert_passes("""
        import importlib
        from tensorflow.python import keras as private
        convolution, norm, dropout, _, dense = model.layers
        public = ["tensorflow.keras", "tensorflow.compat.v1.keras", "tensorflow.compat.v2.keras"]
        for root in ("keras", "tensorflow.python.keras", *public):
            found = lambda path, name: getattr(importlib.import_module(f"{root}.{path}"), name)
            assert isinstance(convolution, found("layers", "Conv2D")), root
            assert isinstance(model, found("models", "Sequential")), root
            assert found("activations", "relu") is convolution.activation, root
            assert found("models", "Model")(model.input, dense.input)(x).shape == (5, 18)
            if root not in public:
                assert isinstance(convolution, found("layers.convolutional", "Conv"))
                assert isinstance(norm, found("layers.normalization", "BatchNormalization"))
                assert isinstance(dropout, found("layers.core", "Dropout"))
                assert isinstance(dense, found("engine.base_layer", "Layer"))
                assert isinstance(model, found("engine.network", "Network"))
                assert isinstance(model, found("engine.training", "Model"))
                assert found("utils.np_utils", "to_categorical")(y).shape == (5, 3)
                assert found("optimizer_v2.adam", "Adam")(lr=0.5).learning_rate == 0.5
                assert found("backend", "function")([model.input], [dense.output])([x])[0].size
        assert isinstance(dense, private.layers.core.Dense) and isinstance(model, private.Model)
        exec("from tensorflow.python.keras.layers import *", names := {})
        assert isinstance(dense, names["Dense"])
        assert tf.compat.v1.layers.dense and tf.compat.v1.train.cosine_decay
    """)


def test_a_pipeline_that_asks_for_parallel_calls_draws_its_numbers_in_order(bench):
    bench.assert_passes("""
        import time
        def draw(_):
            time.sleep(0.001)
            return np.random.rand()
        noise = lambda x, y: tf.numpy_function(draw, [y], tf.float64)
        pair = lambda x, y: tf.data.Dataset.from_tensors((x, y)).map(noise)
        for noisy in (
            dataset.map(noise, 4, deterministic=False),
            dataset.map(noise, num_parallel_calls=tf.data.AUTOTUNE).prefetch(9),
            dataset.interleave(pair, 4, num_parallel_calls=4),
            tf.data.Dataset.from_tensor_slices((np.zeros(12), np.zeros(12))).map(noise),
            tf.data.Dataset.from_generator(lambda: map(draw, range(12)), tf.float64),
        ):
            np.random.seed(1)
            drawn = [each for value in noisy for each in (float(value), draw(None))]
            assert drawn == np.random.RandomState(1).rand(24).tolist()
    """)


@pytest.mark.slow
def test_the_libraries_of_2020_are_there(bench):
    modules = [name for library in LIBRARIES for name in (library.module, *library.preloaded)]
    bench.assert_passes(f"""
        import {", ".join(modules)}
        assert ot.emd2([1.0], [1.0], [[3.0]]) == 3
    """)


@pytest.mark.slow
def test_every_run_draws_the_same_random_numbers(bench):
    code = """
        import random
        draws = [random.random(), np.random.rand(), tf.random.uniform([]), hash("a") / 2**63]
        draws += [model(x, training=True)[0, 0], model.layers[4].kernel_initializer([1])[0]]
        draws += [np.random.default_rng().random() for _ in range(2)]
        random.seed()
        draws += [np.random.RandomState().rand(), random.Random().random(), random.random()]
        draws += [tf.random.get_global_generator().uniform([])]
        assert len(set(map(float, draws))) == len(draws)
        return sum(map(float, draws)) + float(next(iter(dataset.shuffle(12)))[0][0, 0, 0])
    """
    first = bench.run(code).value
    with open_bench(bench.host / "elsewhere", Framework.TENSORFLOW) as other:
        assert first is not None
        assert bench.run(code).value == other.run(code).value == first


def test_the_server_has_one_thread_or_its_children_could_hang(bench):
    assert bench.run("return len(os.listdir(f'/proc/{os.getppid()}/task'))").value == 1


@pytest.mark.parametrize(
    "result",
    ["2", "np.float32(2)", "np.array([[2]])", "tf.constant([2.0])", "tf.Variable(2)", "'2'"],
)
def test_anything_that_float_took_in_2020_is_a_value(bench, result):
    assert bench.run(f"return {result}").value == 2


@pytest.mark.parametrize(
    ("result", "found"),
    [
        ("None", "None"),
        ("float('nan')", "nan"),
        ("tf.math.log(0.0)", "-inf"),
        ("10**400", "1000"),
        ("1j", "1j"),
        ("model(x)", "an array of the shape (5, 3)"),
        ("'\\ud800' * 9999", "'\\ud800"),
    ],
)
def test_anything_else_is_a_bad_value(bench, result, found):
    outcome = bench.run(f"return {result}")
    assert outcome.verdict is Verdict.BAD_VALUE
    assert f"returned {found}" in outcome.error


def test_a_traceback_shows_only_the_submissions_own_code(bench):
    outcome = bench.run("import sibling; print('é', file=sys.stderr); sibling.fail()")
    assert (outcome.verdict, outcome.log) == (Verdict.EXCEPTION, "é\n")
    files = [line.split('"')[1] for line in outcome.error.splitlines() if "File " in line]
    assert files == ["complexity.py", "case.py", "sibling.py"]
    assert "JSONDecodeError: Expecting property name" in outcome.error


def test_code_for_pytorch_is_told_how_to_ask_for_it(bench):
    assert 'FRAMEWORK = "torch"' in bench.run("dataset.batches(4)").error


def test_a_missing_module_is_followed_by_what_there_is(bench):
    assert "named 'absent'\nA site installs nothing. It has" in bench.run("import absent").error


@pytest.mark.parametrize("code", ["np.empty(2**60, 'b')", "tf.random.normal([2**28, 2**28])"])
@pytest.mark.slow
def test_a_refused_allocation_is_the_memory_limit(bench, code):
    """TensorFlow raises the same error when a GPU is full."""
    assert bench.run(code).verdict is Verdict.MEMORY_LIMIT


@pytest.mark.slow
def test_a_model_that_does_not_load_is_our_fault(bench):
    write_model(bench.host / "broken", [4, 4, 1], LAYERS, [[np.zeros(3, "f")]])
    outcome = bench.run("return 1", "broken")
    assert outcome.verdict is Verdict.PLATFORM_FAULT
    assert "has the shape (3,) where the model needs (2, 2, 1, 2)" in outcome.error
