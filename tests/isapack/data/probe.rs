// Prints its build, a sum from another thread, and its own path.
fn main() {
    let numbers: Vec<u32> = std::hint::black_box((0..1000).collect());
    let worker = std::thread::spawn(move || numbers.iter().map(|n| n * n).sum::<u32>());
    let build = if cfg!(target_feature = "avx2") { "avx2" } else { "plain" };
    let path = std::env::current_exe().unwrap();
    println!("{build} {} {}", worker.join().unwrap(), path.display());
}
