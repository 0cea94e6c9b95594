set terminal pngcairo size 900,520 font "sans,11" noenhanced
set output "tmall.png"
set border 3
set tics nomirror
set title "Tmall's Double 11 sales"
set ylabel "100 million yuan"
set key left
set xtics 1
set autoscale xfix
plot "tmall.dat" index 1 using 1:4:5 with filledcurves lc "#d6e6f4" title "95% prediction band", \
     "" index 1 using 1:3 with lines lw 2.5 lc "#0072b2" title "parabola", \
     "" index 1 using 1:2 with lines lw 2 lc "#d55e00" title "line", \
     "" index 0 with points pt 7 lc "black" title "sales"
