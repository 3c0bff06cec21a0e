//! Every gradient against finite differences, and the other promises of the builder.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::gradient::gradients;
use super::operators::Members;
use super::{Batch, Entries, Layers, Runtime, Segments, Session, Sparse, Tensor, file};

const SEGMENTS: [i64; 5] = [2, 0, 2, 2, 0];

fn open(output: &Tensor) -> Session {
    Session::open(Runtime::for_tests(), &file::write("test", &[("scores", output.clone())], &[])).unwrap()
}

/// A session as for training, which fuses operators.
fn open_fused(output: &Tensor) -> Session {
    Session::open_for_training(Runtime::get().unwrap(), &file::write("test", &[("scores", output.clone())], &[]))
        .unwrap()
}

/// Compares the gradient of a random linear function of `operator`'s output with central differences.
fn check(shapes: &[[usize; 2]], operator: impl Fn(&[Tensor]) -> Tensor) {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    // Away from zero, where ReLU has its kink and a quotient its pole.
    let mut draw = |[rows, columns]: [usize; 2]| -> Vec<f32> {
        (0..rows * columns).map(|_| random.random_range(0.5..1.5) * if random.random() { 1.0 } else { -1.0 }).collect()
    };
    let name = |place: usize| format!("x{place}");
    let inputs: Vec<Tensor> =
        (0..).zip(shapes).map(|(place, shape)| Tensor::input(&name(place), shape[0], shape[1])).collect();
    let output = operator(&inputs);
    let shape = [output.length(0), output.length(1)];
    let loss = output.dot(&Tensor::constant("", shape, draw(shape)));
    let values: Vec<Vec<f32>> = shapes.iter().map(|&shape| draw(shape)).collect();
    let batch = |values: &[Vec<f32>]| {
        let mut batch = Batch::default();
        (0..values.len()).for_each(|place| batch.matrix(name(place), shapes[place][1], values[place].clone()));
        batch.indices("segments", SEGMENTS.into());
        batch.indices("like", vec![0; 4]);
        batch.seeds("seeds", 5, &mut ChaCha8Rng::seed_from_u64(2));
        batch
    };
    let mut forward = open(&loss);
    for (place, gradient) in gradients(&loss, &inputs).iter().enumerate() {
        // The product makes an operator's output of a gradient that is only a constant.
        let derived = open(&(gradient * 1.0)).scores(&batch(&values), None).unwrap();
        let fused = open_fused(&(gradient * 1.0)).scores(&batch(&values), None).unwrap();
        assert_eq!([derived.len(), fused.len()], [values[place].len(); 2]);
        assert!(
            fused.iter().zip(&derived).all(|(a, b)| (a - b).abs() < 1e-5 * b.abs().max(1.0)),
            "input {place}, fused"
        );
        assert!(derived.iter().any(|slope| slope.abs() > 0.05), "input {place} hardly matters");
        for (element, derived) in derived.into_iter().enumerate() {
            const STEP: f32 = 0.01;
            let [above, below] = [STEP, -STEP].map(|step| {
                let mut values = values.clone();
                values[place][element] += step;
                forward.scores(&batch(&values), None).unwrap()[0]
            });
            let measured = (above - below) / (2.0 * STEP);
            let close = (derived - measured).abs() < 2e-3 * measured.abs().max(1.0);
            assert!(close, "input {place}, element {element}: derived {derived}, measured {measured}");
        }
    }
}

#[test]
fn gradients_of_arithmetic_with_every_broadcast() {
    let shapes = [[3, 4], [1, 4], [3, 1], [1, 1]];
    for pair in shapes.iter().flat_map(|&left| shapes.map(|right| [left, right])) {
        check(&pair, |x| &x[0] + &x[1]);
        check(&pair, |x| &x[0] - &x[1]);
        check(&pair, |x| &x[0] * &x[1]);
        check(&pair, |x| &x[0] / &x[1]);
    }
}

#[test]
fn gradients_of_products_in_every_layout() {
    check(&[[2, 3], [3, 4]], |x| x[0].product(&x[1]));
    check(&[[3, 2], [3, 4]], |x| x[0].transpose().product(&x[1]));
    check(&[[2, 3], [4, 3]], |x| x[0].product(&x[1].transpose()));
    check(&[[3, 2], [4, 3]], |x| x[0].transpose().product(&x[1].transpose()).transpose());
    check(&[[2, 3], [3, 4], [1, 4]], |x| x[0].product_plus(&x[1], Some(&x[2])));
    check(&[[3, 4], [3, 4]], |x| x[0].dot(&x[1]));
}

#[test]
fn gradients_of_functions_of_one_matrix() {
    check(&[[3, 4]], |x| x[0].transpose());
    check(&[[3, 4]], |x| x[0].relu());
    check(&[[3, 4]], |x| x[0].tanh());
    check(&[[3, 4]], |x| x[0].row_sums().widen(2));
    check(&[[3, 4]], |x| x[0].max(&(&x[0] * -0.5)));
    check(&[[3, 4]], |x| (&x[0] + 2.0).sqrt());
    check(&[[3, 4]], |x| x[0].softmax());
    check(&[[3, 4]], |x| x[0].log_softmax());
}

#[test]
fn gradients_of_operators_that_move_rows() {
    let (segments, like) = (Tensor::indices("segments", 5), Tensor::indices("like", 4));
    check(&[[5, 3]], |x| x[0].segment_sum(&segments, &like));
    check(&[[4, 3]], |x| x[0].gather(&segments));
    check(&[[2, 3], [4, 3]], |x| Tensor::concatenate(x, 0));
    check(&[[3, 2], [3, 1], [3, 4]], |x| Tensor::concatenate(x, 1));
    check(&[[3, 4]], |x| x[0].columns(1..3));
    check(&[[4, 3]], |x| x[0].view("pairs", &[6]).view("rows", &[3]).gather(&segments).view(3, &[5]));
}

#[test]
fn gradients_of_stacks_and_sparse_products() {
    let stack = |matrix: &Tensor, rows: usize| matrix.view("stack", &[rows, matrix.length(1)]);
    check(&[[4, 3], [6, 4]], |x| stack(&x[0], 2).product(&stack(&x[1], 3)).view(4, &[4]));
    check(&[[6, 2], [6, 4]], |x| stack(&x[0], 3).transpose().product(&stack(&x[1], 3)).view(4, &[4]));
    check(&[[4, 3], [8, 3]], |x| stack(&x[0], 2).product(&stack(&x[1], 4).transpose()).view(4, &[4]));
    let segments = Segments { of: Tensor::indices("segments", 5), like: Tensor::indices("like", 4) };
    let tiles = |matrix: &Tensor| matrix.view(5, &[2, matrix.length(1)]);
    check(&[[10, 3], [12, 18]], |x| tiles(&x[0]).segment_product(&x[1].view(4, &[3, 18]), &segments).view(10, &[18]));
    check(&[[10, 5], [10, 3]], |x| tiles(&x[0]).segment_moments(&tiles(&x[1]), &segments).view(20, &[3]));

    let counting = |shape: [usize; 2]| {
        Tensor::constant("", shape, (0..shape[0] * shape[1]).map(|value| value as f32 / 8.0).collect())
    };
    let (rows, columns) = (Tensor::indices("segments", 5), Tensor::integers(vec![0, 3, 1, 1, 2]));
    for others in [None, Some(Entries { rows, columns, values: counting([5, 1]) })] {
        let sparse = Sparse { blocks: stack(&counting([4, 2]), 2), others };
        check(&[[4, 3]], |x| x[0].premultiply(&sparse));
    }
}

#[test]
fn the_hard_maximum_takes_the_first_and_passes_gradients_straight_through() {
    let (input, values) = (Tensor::input("input", 2, 3), vec![1.0, 4.0, 2.0, 5.0, 0.0, 5.0]);
    let mut batch = Batch::default();
    batch.matrix("input", 3, values.clone());
    assert_eq!(open(&input.hard_max()).scores(&batch, None).unwrap(), [0.0, 1.0, 0.0, 1.0, 0.0, 0.0]);
    let loss = input.hard_max().dot(&Tensor::constant("", [2, 3], values.clone()));
    assert_eq!(open(&gradients(&loss, &[input])[0]).scores(&batch, None).unwrap(), values);
}

#[test]
fn gradients_of_batch_normalisation_and_dropout() {
    check(&[[3, 6], [3, 1], [3, 1]], |x| x[0].normalise_rows(&x[1], &x[2], &Members::all_of(&x[0])).0);
    check(&[[5, 4]], |x| Layers { training: true, ..Layers::default() }.dropout("seeds", &x[0], 0.3));
}

#[test]
fn gradients_of_a_tensor_used_twice_add_up() {
    check(&[[3, 3]], |x| x[0].product(&x[0].transpose()) * &x[0] + &x[0].relu());
}

#[test]
fn dropout_keeps_the_mean_and_treats_columns_independently() {
    let (rows, columns, rate) = (20_000, 24, 0.3);
    let ones = Tensor::input("ones", rows, columns);
    let mut batch = Batch::default();
    batch.matrix("ones", columns, vec![1.0; rows * columns]);
    batch.seeds("seeds", rows, &mut ChaCha8Rng::seed_from_u64(3));
    let dropped = Layers { training: true, ..Layers::default() }.dropout("seeds", &ones, rate);
    let values = open(&dropped).scores(&batch, None).unwrap();
    assert!(values.iter().all(|&value| value == 0.0 || value == 1.0 / (1.0 - rate)));
    for (a, b) in (0..columns).flat_map(|a| (0..=a).map(move |b| (a, b))) {
        let both = values.chunks(columns).filter(|row| row[a] == 0.0 && row[b] == 0.0).count() as f32 / rows as f32;
        let expected = if a == b { rate } else { rate * rate };
        assert!((both - expected).abs() < 0.012, "columns {a} and {b} drop together in {both} of the rows");
    }
}

#[test]
fn files_hold_no_operator_that_races_on_several_threads() {
    let sums = Tensor::input("rows", 5, 2).segment_sum(&Tensor::indices("segments", 5), &Tensor::indices("like", 4));
    let stored = file::write("test", &[("scores", sums.clone())], &[]);
    let holds = |file: &[u8], name: &str| memchr::memmem::find(file, name.as_bytes()).is_some();
    assert!(!holds(&stored, "ScatterND"));

    let mut batch = Batch::default();
    batch.matrix("rows", 2, (1..=10).map(|value| value as f32).collect());
    batch.indices("segments", SEGMENTS.into());
    batch.indices("like", vec![0; 4]);
    assert_eq!(open(&sums).scores(&batch, None).unwrap(), [12.0, 14.0, 0.0, 0.0, 13.0, 16.0, 0.0, 0.0]);
}
