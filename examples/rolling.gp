set terminal pngcairo size 900,460 font "sans,11" noenhanced
set output "rolling.png"
set border 3
set tics nomirror
set title "A slope tracked over windows of 250 days"
set xlabel "last day of the window"
set key bottom left
set autoscale xfix
plot "rolling.dat" using ($0 + 250):($2 - 2 * $3):($2 + 2 * $3) with filledcurves lc "#d6e6f4" \
         title "two standard errors", \
     "" using ($0 + 250):2 with lines lw 2 lc "#0072b2" title "rolling fit", \
     "" using ($0 + 250):1 with lines lw 2 dt 2 lc "#d55e00" title "true slope"
