# Checks against NumPy side by side (which also fills the drivers' caches), then timings one at a time.
L="scripts/with lua5.4"; T=$(mktemp -d); date +%T
for b in cl gl; do
  for w in fft1 fft2 fft3 fft4 hist rest near; do (timeout 7 $L build/x/compare.lua $b $T $w big 2>&1 || echo "$b $w failed") | OMP_NUM_THREADS=1 timeout 8 python3 build/x/compare.py >$T/$b-$w.txt 2>&1 & done
  timeout 7 $L bench/arrays.lua $b >/dev/null 2>&1 &
done
# PyTorch loads meanwhile, and starts when the file appears.
(cd bench/peers; timeout 19 python3 -c "
import os, runpy, sys, time, torch
torch.fft.fft(torch.ones(8, device='cuda')); torch.cuda.synchronize()
while not os.path.exists('$T/go'): time.sleep(0.02)
sys.argv = ['', 'PyTorch']; runpy.run_path('arrays.py')" >$T/torch 2>&1; touch $T/done) &
for i in $(seq 80); do [ "$(pgrep -c -P $$)" -le 2 ] && break; sleep 0.1; done
cat $T/*.txt; date +%T
for b in cl gl; do echo "== $b"; timeout 4 $L bench/arrays.lua $b 2>&1; done; date +%T
touch $T/go; wait; echo "== PyTorch and cuFFT"; cat $T/torch; date +%T; rm -rf $T
