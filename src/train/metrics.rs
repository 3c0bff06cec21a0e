//! Measures of a classifier's answers, as scikit-learn defines them.

/// `counts[true class][predicted class]`.
pub(super) struct Confusion {
    pub counts: Vec<Vec<usize>>,
}

impl Confusion {
    pub fn new(classes: usize) -> Self {
        Self { counts: vec![vec![0; classes]; classes] }
    }

    pub fn add(&mut self, class: u32, predicted: usize) {
        self.counts[class as usize][predicted] += 1;
    }

    pub fn accuracy(&self) -> Option<f64> {
        let total: usize = self.counts.iter().flatten().sum();
        let right: usize = self.counts.iter().enumerate().map(|(class, row)| row[class]).sum();
        (total > 0).then(|| right as f64 / total as f64)
    }

    /// The mean F1 score of the classes that occur or are predicted.
    pub fn macro_f1(&self) -> f64 {
        let f1 = |(class, row): (usize, &Vec<usize>)| {
            let both: usize = row.iter().chain(self.counts.iter().map(|row| &row[class])).sum();
            (both > 0).then(|| 2.0 * row[class] as f64 / both as f64)
        };
        mean(self.counts.iter().enumerate().filter_map(f1)).unwrap_or(0.0)
    }
}

/// The area under the ROC curve of each class against the rest, as a mean over the classes that occur.
/// None if only one does.
pub(super) fn roc_auc(classes: &[u32], scores: &[Vec<f64>]) -> Option<f64> {
    let against_rest = |class: usize| {
        let mut ranked: Vec<_> =
            scores.iter().zip(classes).map(|(row, &truth)| (row[class], truth as usize == class)).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut inside, mut outside, mut wins) = (0.0, 0.0, 0.0);
        for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
            let members = tied.iter().filter(|graph| graph.1).count() as f64;
            let others = tied.len() as f64 - members;
            wins += members * (outside + others / 2.0);
            inside += members;
            outside += others;
        }
        (inside * outside > 0.0).then(|| wins / (inside * outside))
    };
    // Of two classes, the second's curve is the usual one, and the first's is its mirror image.
    let count = scores.first()?.len();
    mean((usize::from(count == 2)..count).filter_map(against_rest))
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tied_scores_count_half() {
        let scores = [0.1, 0.4, 0.4, 0.8].map(|p| vec![1.0 - p, p]);
        assert_eq!(roc_auc(&[0, 0, 1, 1], &scores), Some(3.5 / 4.0));
        assert_eq!(roc_auc(&[1, 1, 1, 1], &scores), None);
    }

    #[test]
    fn macro_f1_leaves_out_a_class_that_is_neither_met_nor_predicted() {
        let confusion = Confusion { counts: vec![vec![2, 1, 0], vec![0, 1, 0], vec![0, 0, 0]] };
        assert_eq!(confusion.accuracy(), Some(0.75));
        assert_eq!(confusion.macro_f1(), (4.0 / 5.0 + 2.0 / 3.0) / 2.0);
    }
}
