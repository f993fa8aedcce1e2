use store::*;
use wdl::Status;

use crate::fixture::{Fixture, ended};

fn write(builds_on: u32, entries: u32, pages: &[u32], removed_pages: &[u32]) -> IndexWrite {
    IndexWrite {
        builds_on,
        head: IndexHead { entries, data: vec![entries as u8] },
        pages: pages.iter().map(|page| (*page, vec![entries as u8])).collect(),
        removed_pages: removed_pages.to_vec(),
    }
}

#[tokio::test]
async fn a_part_of_a_journal_ends_with_its_range_or_once_it_is_large_enough() {
    let fixture = Fixture::new().await;
    let entries = (0..6).map(|sequence| Entry { sequence, is_snapshot: false, records: vec![0; 10] }).collect();
    let created = RunWrite { entries, ..fixture.new_run(fixture.held()) };
    let run = created.run;
    fixture.write(created).await;
    fixture.start(fixture.held()).await;

    assert_eq!(fixture.store.journal_extent(run).await.unwrap(), JournalExtent { entries: 6, index: None });
    for (range, bytes, expected) in [
        (1..4, u32::MAX, &[1, 2, 3][..]),
        (1..9, 20, &[1, 2]),
        (1..9, 21, &[1, 2, 3]),
        (4..9, 1, &[4]),
        (6..9, 99, &[]),
    ] {
        let part = fixture.store.journal_part(run, range, bytes).await.unwrap();
        assert_eq!(part.iter().map(|entry| entry.sequence).collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn an_index_is_saved_only_on_top_of_the_one_that_was_read_and_goes_with_its_run() {
    let fixture = Fixture::new().await;
    let (store, run) = (&fixture.store, fixture.start(ended(Status::Succeeded)).await);
    let pages = async || {
        let mut pages = Vec::new();
        for page in 0..3 {
            pages.push(store.index_page(run, page).await.unwrap());
        }
        pages
    };
    assert!(!store.save_index(run, &write(3, 5, &[0], &[])).await.unwrap());
    assert!(store.save_index(run, &write(0, 3, &[0, 1], &[])).await.unwrap());
    assert!(!store.save_index(run, &write(0, 4, &[0], &[1])).await.unwrap());
    assert!(store.save_index(run, &write(3, 5, &[2], &[0])).await.unwrap());
    assert_eq!(pages().await, [None, Some(vec![3]), Some(vec![5])]);
    assert_eq!(store.journal_extent(run).await.unwrap().index, Some(IndexHead { entries: 5, data: vec![5] }));

    assert_eq!(crate::retention::prune_runs(&fixture, -1).await, 1);
    assert!(!store.save_index(run, &write(0, 3, &[0], &[])).await.unwrap());
    assert_eq!(store.journal_extent(run).await.unwrap(), JournalExtent::default());
    assert_eq!(pages().await, [None, None, None]);
}
