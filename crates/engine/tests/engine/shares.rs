use engine::shares::{Holder, Request, Shares};
use futures_util::FutureExt;

/// Asks for `count` slots, and keeps the requests.
fn ask(shares: &Shares, workflow: &str, back_end: &str, count: usize) -> Vec<Request> {
    let holder = Holder { workflow: workflow.into(), back_end: Some(back_end.into()) };
    (0..count).map(|_| shares.request(holder.clone())).collect()
}

fn granted(requests: &mut [Request]) -> usize {
    requests.iter_mut().filter_map(|request| request.granted().now_or_never()).count()
}

#[test]
fn however_many_hang_a_new_workflow_gets_a_slot() {
    let shares = Shares::new(384);
    let mut hung: Vec<_> =
        (0..100).map(|number| ask(&shares, &format!("w{number}"), &format!("b{number}"), 400)).collect();
    let held: Vec<_> = hung.iter_mut().map(|requests| granted(requests)).collect();
    assert_eq!((&held[..4], held[99]), (&[288, 19, 15, 12][..], 1));
    hung.into_iter().flatten().rev().for_each(drop);
    assert_eq!(shares.held(), 0);
}

#[test]
fn a_workflow_with_many_hung_back_ends_leaves_others_several_slots_and_so_does_a_back_end_of_many_workflows() {
    for (is_one_workflow, count) in [(true, 100), (false, 20)] {
        let shares = Shares::new(384);
        let hang = |number: usize| match is_one_workflow {
            true => ask(&shares, "router", &number.to_string(), 400),
            false => ask(&shares, &number.to_string(), "erp", 400),
        };
        let hung: Vec<_> = (0..count).map(hang).collect();
        assert!(granted(&mut ask(&shares, "other", "healthy", 20)) >= 3);
        hung.into_iter().flatten().rev().for_each(drop);
    }
}

#[test]
fn two_busy_workflows_come_to_hold_as_many_each() {
    let shares = Shares::new(384);
    let (mut first, mut second) = (ask(&shares, "first", "erp", 1000), ask(&shares, "second", "crm", 1000));
    first.drain(..288);
    assert_eq!((granted(&mut first), granted(&mut second)), (144, 144));
}

#[test]
fn a_request_that_is_given_up_takes_no_slot_and_a_larger_pool_serves_the_queue() {
    let shares = Shares::new(2);
    let mut requests = ask(&shares, "w", "erp", 6);
    requests.drain(1..4).rev().for_each(drop);
    assert_eq!((granted(&mut requests), shares.held()), (2, 2));
    shares.resize(8);
    assert_eq!(granted(&mut requests), 3);
}
